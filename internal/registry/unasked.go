package registry

import (
	"slices"
	"strings"
)

// UnaskedPlugins are those that OpenClaw would download as it starts, with no pin, only because it finds these variables.
func UnaskedPlugins(variables []string) (ids []string) {
	for id, starts := range pluginTriggers {
		for _, start := range starts {
			if slices.ContainsFunc(variables, func(name string) bool { return strings.HasPrefix(name, start) }) {
				ids = append(ids, id)
				break
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// pluginTriggers has, by plugin, how the names of such variables start. An end-to-end test holds it to the pinned OpenClaw's catalogs.
var pluginTriggers = map[string][]string{
	"arcee":                   {"ARCEEAI_API_KEY"},
	"baseten":                 {"BASETEN_API_KEY"},
	"brave":                   {"BRAVE_API_KEY"},
	"buzz":                    {"BUZZ_"},
	"byteplus":                {"BYTEPLUS_API_KEY"},
	"cerebras":                {"CEREBRAS_API_KEY"},
	"chutes":                  {"CHUTES_API_KEY", "CHUTES_OAUTH_TOKEN"},
	"clickclack":              {"CLICKCLACK_"},
	"cloudflare-ai-gateway":   {"CLOUDFLARE_AI_GATEWAY_API_KEY"},
	"comfy":                   {"COMFY_API_KEY", "COMFY_CLOUD_API_KEY"},
	"deepinfra":               {"DEEPINFRA_API_KEY"},
	"deepseek":                {"DEEPSEEK_API_KEY"},
	"discord":                 {"DISCORD_"},
	"exa":                     {"EXA_API_KEY"},
	"featherless":             {"FEATHERLESS_API_KEY"},
	"feishu":                  {"FEISHU_"},
	"firecrawl":               {"FIRECRAWL_API_KEY"},
	"fireworks":               {"FIREWORKS_API_KEY"},
	"googlechat":              {"GOOGLECHAT_", "GOOGLE_CHAT_"},
	"groq":                    {"GROQ_API_KEY"},
	"imessage":                {"IMESSAGE_"},
	"irc":                     {"IRC_"},
	"kilocode":                {"KILOCODE_API_KEY"},
	"kimi":                    {"KIMICODE_API_KEY", "KIMI_API_KEY"},
	"line":                    {"LINE_"},
	"longcat":                 {"LONGCAT_API_KEY"},
	"matrix":                  {"MATRIX_"},
	"mattermost":              {"MATTERMOST_"},
	"meta":                    {"MODEL_API_KEY"},
	"mistral":                 {"MISTRAL_API_KEY"},
	"moonshot":                {"KIMI_API_KEY", "MOONSHOT_API_KEY"},
	"msteams":                 {"MSTEAMS_"},
	"nextcloud-talk":          {"NEXTCLOUD_TALK_"},
	"nostr":                   {"NOSTR_"},
	"novita":                  {"NOVITA_API_KEY"},
	"openclaw-plugin-yuanbao": {"YUANBAO_"},
	"openclaw-qqbot":          {"QQBOT_"},
	"openclaw-weixin":         {"OPENCLAW_WEIXIN_"},
	"openclaw-zaloclawbot":    {"OPENCLAW_ZALOCLAWBOT_"},
	"opencode":                {"OPENCODE_API_KEY", "OPENCODE_ZEN_API_KEY"},
	"parallel":                {"PARALLEL_API_KEY"},
	"perplexity":              {"OPENROUTER_API_KEY", "PERPLEXITY_API_KEY"},
	"qianfan":                 {"QIANFAN_API_KEY"},
	"qwen":                    {"DASHSCOPE_API_KEY", "MODELSTUDIO_API_KEY", "QWEN_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"},
	"radius":                  {"RADIUS_API_KEY"},
	"raft":                    {"RAFT_"},
	"searxng":                 {"SEARXNG_BASE_URL"},
	"signal":                  {"SIGNAL_"},
	"slack":                   {"SLACK_"},
	"sms":                     {"SMS_", "TWILIO_"},
	"stepfun":                 {"STEPFUN_API_KEY"},
	"synology-chat":           {"SYNOLOGY_CHAT_"},
	"synthetic":               {"SYNTHETIC_API_KEY"},
	"tavily":                  {"TAVILY_API_KEY"},
	"tencent":                 {"TOKENHUB_API_KEY", "TOKENPLAN_API_KEY"},
	"tlon":                    {"TLON_"},
	"twitch":                  {"OPENCLAW_TWITCH_ACCESS_TOKEN", "TWITCH_"},
	"venice":                  {"VENICE_API_KEY"},
	"vercel-ai-gateway":       {"AI_GATEWAY_API_KEY"},
	"volcengine":              {"VOLCANO_ENGINE_API_KEY"},
	"voyage":                  {"VOYAGE_API_KEY"},
	"vydra":                   {"VYDRA_API_KEY"},
	"wecom-openclaw-plugin":   {"WECOM_"},
	"whatsapp":                {"WHATSAPP_"},
	"xiaomi":                  {"XIAOMI_API_KEY", "XIAOMI_TOKEN_PLAN_API_KEY"},
	"zai":                     {"ZAI_API_KEY", "Z_AI_API_KEY"},
	"zalo":                    {"ZALO_"},
	"zalouser":                {"ZALOUSER_", "ZCA_PROFILE"},
}
