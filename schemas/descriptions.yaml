# What an editor shows for each key, by Go type.
fleet.Manifest:
  stackName: Starts the name of each machine and volume.
  provider: Where the agents run. The default is aws.
  region: The provider's region. Hetzner and AWS need one.
  instanceType: The server type of a host whose agents name none. Hetzner and AWS need one.
  providers: The defaults of each other provider that agents name.
  machines: Your own machines, by host, for the provider ssh.
  network: How the controller reaches hosts. The default is public.
  tailscale: Settings for a fleet whose network is tailscale.
  ownerName: What the agents call you. It fills {{OWNER_NAME}}.
  timezone: Your time zone, such as Europe/Berlin. Schedules follow it, and it fills {{TIMEZONE}}.
  workingHours: Fills {{WORKING_HOURS}}.
  userNotes: Fills {{USER_NOTES}}.
  defaultModel: The model of an agent whose entry and identity name none.
  heartbeatModel: The model that serves heartbeats, unless an agent names its own.
  modelProviders: By name, a model provider to add, or a built-in one to move.
  openclawVersion: One exact version of OpenClaw.
  mirror: Where hosts download from.
  notify: Where alerts go.
  work: Whose pull requests the agents work on, and how.
  tasks: Where the agents' tickets are.
  budget: Limits on tokens and on the cost of machines.
  squads: By host, what its agents are told of their squad.
  templateVars: More template variables. They are also the gateway's environment variables.
  secrets: Secrets for all agents, each as ${env:NAME}.
  hooks: Scripts for all agents.
  agents: The fleet's agents. An empty list is an error, and never retires a fleet.
  organization: Has no effect.
  modelProvider: Has no effect.
fleet.Entry:
  identity: A folder of this repo, or a Git URL with an optional "#folder".
  identityVersion: The tag or commit of an identity in another repo.
  preset: A built-in identity.
  soulContent: The text of SOUL.md, as written.
  identityContent: The text of IDENTITY.md, as written.
  personality: A manner that is added to SOUL.md.
  name: Letters, digits and inner hyphens. Memory belongs to this name. The default is agent-<identity's name>.
  renamedFrom: The earlier name, whose memory this agent takes over.
  displayName: Replaces the identity's.
  role: Replaces the identity's. It starts the names of the agent's own secrets.
  host: Agents with one host share a machine, a gateway and its secrets. The default is the agent's name.
  provider: Replaces the fleet's.
  region: Replaces the provider's in this fleet.
  instanceType: Replaces the identity's and the fleet's.
  volumeSize: The size of the data volume, in GB.
  model: Replaces the identity's and defaultModel.
  backupModel: Is tried when the first model fails.
  heartbeatModel: The model that serves this agent's heartbeats.
  schedule: When to run the checklist in HEARTBEAT.md, as five cron fields in the owner's time zone, or off.
  enabled: If false, the agent stays deployed, with no heartbeat and no work.
  maxRuns: How many tasks the agent has at once. The default is 2.
  budget: The agent's own limit on tokens.
  stateActions: By a ticket state's name or type, whether it adds the ticket to the agent's queue (add, remove or ignore).
  envVars: Environment and template variables. A value of ${env:NAME} is a secret.
  secrets: The agent's own secrets, each as ${env:NAME}.
  plugins: The plugins to use, by name, each with a config that replaces its pluginDefaults.
  deps: Replaces the identity's.
  codingAgent: Replaces the identity's.
  packages: Replaces the identity's.
  allow: What the agent may use of this computer, with the provider local (files, shell).
fleet.Endpoint:
  baseUrl: The address of the provider's API.
  api: The protocol. The default is openai-completions.
fleet.ProviderSettings:
  region: The region of this provider's hosts.
  instanceType: The server type of this provider's hosts.
  subnet: On AWS, the id of the subnet to use.
fleet.OwnMachine:
  address: A name or an IP address, with a port if that is not 22.
  hostKey: The line in the machine's /etc/ssh/ssh_host_ed25519_key.pub.
  user: The login. The default is root.
  arch: x64, which is the default, or arm64.
fleet.Tailscale:
  tag: The tag of the fleet's devices.
  mirror: The address of a folder of Tailscale's archives.
  sha256: The checksum of the mirror's archive, if that is not Tailscale's own.
fleet.Mirror:
  node: A mirror of Node's downloads.
  nodeSha256: The checksum of the mirror's Node archive, if that is not Node's own.
  npm: An npm registry.
  gh: A mirror of the GitHub CLI's downloads.
  go: A mirror of Go's downloads.
  python: A mirror of Python's downloads.
  apt: A mirror of the host's system packages.
  clawhub: A mirror of ClawHub.
fleet.Notify:
  slack: A channel's id, or its name in quotes. The token is CLAWUP_SLACK_TOKEN.
  telegram: A chat's id, or a channel's name with its @. The token is CLAWUP_TELEGRAM_TOKEN.
fleet.BudgetSettings:
  dailyTokens: The tokens that each agent may use in a day, such as 500k or 2M. Then it is paused until the next.
  monthlyMachines: What the machines may cost a month, such as 50 EUR. A plan that takes them above it fails.
fleet.AgentBudget:
  dailyTokens: Replaces the fleet's, such as 500k or 2M, or off.
fleet.WorkSettings:
  repos: Each is owner/name, or a map with that as its name and its own setup and checks. The default is the variable GITHUB_REPO.
  setup: Commands that prepare a copy of a pull request.
  checks: Commands that must pass. They run on the host, with no secret.
  checksTimeout: For setup and checks together. The default is 20m.
  turnTimeout: For an agent to finish one task. The default is 30m.
  buildTimeout: For one attempt of an engineer at a ticket, in place of turnTimeout. The default is 2h.
  approve: Whether a tester's pass is an approval on GitHub.
  reviewBots: The GitHub Apps whose reviews may start the resolver.
  rounds: How often a pull request is tested and fixed before a person is asked. The default is 3.
fleet.TaskSettings:
  system: The task system.
  team: On Linear, the team's key.
  project: On Linear, the project's name.
  board: On Trello, the board's address or id.
  lists: On Trello, the type of state that each list stands for.
  repo: The repo whose issues or files are the tickets, as owner/name. The default is the fleet repo.
  folder: The folder of the files. The default is tasks.
  branch: The branch of the files.
  inbox: The agent that gets new tickets which nobody has, or none. The default is the only lead.
  states: The board's own names for the states of an engineer's ticket.
  poll: The time between two looks at the board. The default is 30s.
  checkEvery: The time between two looks at a run's progress. The default is 5m.
  stallChecks: How many looks with no progress bring an alert. The default is 3.
  attempts: How many attempts at the checks come before a draft pull request. The default is 3.
  errors: How many errors in a row open an agent's circuit breaker. The default is 3.
  handOffs: How often agents may hand one ticket on with no word from a person. The default is 10.
fleet.TaskStates:
  inProgress: The default is In Progress.
  inReview: The default is In Review.
  done: The default is Done.
fleet.SquadSettings:
  mission: What the squad is for.
  manual: A file that replaces the built-in rules.
registry.Hooks:
  resolve: By variable, a script that prints its value. It runs on your computer.
  onboard: A script that connects an agent to a service. clawup onboard runs it on your computer.
  postProvision: A script that runs on the host, after its tools are installed.
  preStart: A script that runs on the host, before the gateway starts.
registry.Onboard:
  description: What the script does.
  script: The script, for sh.
  runOnce: Whether to skip the script once its secrets exist.
  inputs: The values that the script asks for.
registry.OnboardInput:
  envVar: The variable that holds the value.
  prompt: The question.
  instructions: Where to find the value.
  validator: What the value starts with.
identity.Manifest:
  name: The identity's name.
  displayName: What people call the agent. It fills {{AGENT_NAME}}.
  role: What the agent is for, in one word, such as pm, eng, tester or lead.
  emoji: A shortcode, with no colons.
  description: What the agent does, in one line.
  volumeSize: The size of the data volume, in GB.
  skills: Folders in skills, and public skills as clawhub:NAME.
  templateVars: The template variables that must have a value.
  model: The agent's model.
  backupModel: Is tried when the first model fails.
  codingAgent: The coding agent to install.
  instanceType: The server type that the agent needs.
  deps: Tools from clawup's registry, such as gh.
  packages: System packages to install.
  plugins: The OpenClaw plugins to use.
  pluginDefaults: The config of each plugin.
  requiredSecrets: More secrets that the agent needs.
  hooks: Scripts for the agents that have this identity.
  linearRouting: Has no effect.
  heartbeatModel: The model that serves the agent's heartbeats.
  stateActions: By a ticket state's name or type, whether it adds the ticket to the agent's queue (add, remove or ignore).
