package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/clawup/clawup/internal/secret"
)

// environment hands the SDK variables that the process may not have, such as those of a .env file.
type environment func(string) string

func (e environment) get(name string) string { return strings.TrimSpace(e(name)) }

func (e environment) profile() string {
	return cmp.Or(e.get("AWS_PROFILE"), e.get("AWS_DEFAULT_PROFILE"))
}

func (e environment) endpoint(service string) *string {
	if url := cmp.Or(e.get("AWS_ENDPOINT_URL_"+service), e.get("AWS_ENDPOINT_URL")); url != "" {
		return &url
	}
	return nil
}

// sharedFiles is never nil, which the SDK would take to mean the process's own.
func (e environment) sharedFiles() (configs, keys []string) {
	file := func(variable, name string) []string {
		if path := e.get(variable); path != "" {
			return []string{path}
		}
		if home := cmp.Or(e.get("HOME"), e.get("USERPROFILE")); home != "" {
			return []string{filepath.Join(home, ".aws", name)}
		}
		return []string{}
	}
	return file("AWS_CONFIG_FILE", "config"), file("AWS_SHARED_CREDENTIALS_FILE", "credentials")
}

// Configured reports whether there seem to be AWS credentials. It uses no network, and so misses an instance's role.
func Configured(getenv func(string) string) bool {
	e := environment(getenv)
	if cmp.Or(e.get("AWS_ACCESS_KEY_ID"), e.profile(), e.get("AWS_WEB_IDENTITY_TOKEN_FILE"),
		e.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), e.get("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "" {
		return true
	}
	shared, err := config.LoadSharedConfigProfile(context.Background(), config.DefaultSharedConfigProfile, func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = e.sharedFiles()
	})
	if err != nil {
		// A broken file counts, so that New reports it and no memory is overlooked.
		_, absent := errors.AsType[config.SharedConfigProfileNotExistError](err)
		return !absent
	}
	return shared.Credentials.HasKeys() ||
		cmp.Or(shared.RoleARN, shared.CredentialProcess, shared.CredentialSource, shared.SSOAccountID, shared.LoginSession) != ""
}

// load follows the SDK's order: keys, a web identity, the profile, the container, the instance.
func (e environment) load(ctx context.Context, opts Options) (sdk.Config, error) {
	id, key := e.get("AWS_ACCESS_KEY_ID"), e.get("AWS_SECRET_ACCESS_KEY")
	tokenFile, role := e.get("AWS_WEB_IDENTITY_TOKEN_FILE"), e.get("AWS_ROLE_ARN")
	switch {
	case (id == "") != (key == ""):
		return sdk.Config{}, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	case id == "" && tokenFile != "" && role == "":
		return sdk.Config{}, errors.New("AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN: set it to the role to assume")
	}
	loaded, err := config.LoadDefaultConfig(ctx, func(o *config.LoadOptions) error {
		o.SharedConfigProfile = e.profile()
		o.SharedConfigFiles, o.SharedCredentialsFiles = e.sharedFiles()
		o.Region, o.DefaultRegion = cmp.Or(e.get("AWS_REGION"), e.get("AWS_DEFAULT_REGION")), "us-east-1"
		if len(opts.Regions) > 0 {
			o.Region = opts.Regions[0]
		}
		o.BaseEndpoint = e.get("AWS_ENDPOINT_URL")
		o.DefaultsModeOptions.Mode = sdk.DefaultsModeLegacy // "auto" would ask the metadata service at once
		if strings.EqualFold(e.get("AWS_EC2_METADATA_DISABLED"), "true") {
			o.EC2IMDSClientEnableState = imds.ClientDisabled
		}
		o.HTTPClient = awshttp.NewBuildableClient().WithTimeout(requestTimeout)
		o.Logger = logging.Nop{} // it would write to standard error
		if id != "" {
			o.Credentials = credentials.NewStaticCredentialsProvider(id, key, e.get("AWS_SESSION_TOKEN"))
		}
		return nil
	})
	if err != nil {
		return loaded, fmt.Errorf("check AWS_PROFILE and the files in ~/.aws: %w", err)
	}
	if opts.HTTPClient != nil {
		loaded.HTTPClient = opts.HTTPClient
	}
	if id == "" && tokenFile != "" {
		client := sts.NewFromConfig(loaded, func(o *sts.Options) { o.BaseEndpoint = cmp.Or(e.endpoint("STS"), o.BaseEndpoint) })
		loaded.Credentials = sdk.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(client, role, stscreds.IdentityTokenFile(tokenFile),
			func(o *stscreds.WebIdentityRoleOptions) {
				o.RoleSessionName = cmp.Or(e.get("AWS_ROLE_SESSION_NAME"), "clawup")
			}))
	}
	return loaded, nil
}

// usedKeys remembers the last credentials, which may come from anywhere, because AWS can quote a request whose signature it refuses.
type usedKeys struct {
	chain sdk.CredentialsProvider
	last  atomic.Pointer[sdk.Credentials]
}

func (u *usedKeys) Retrieve(ctx context.Context) (sdk.Credentials, error) {
	found, err := u.chain.Retrieve(ctx)
	if err != nil {
		return found, noCredentials(err.Error())
	}
	u.last.Store(&found)
	return found, nil
}

func (u *usedKeys) explain(err error) string {
	last := cmp.Or(u.last.Load(), &sdk.Credentials{})
	return secret.NewRedactor(last.SessionToken, last.SecretAccessKey).Redact(explain(err))
}

// noCredentials keeps only the text of its cause, so that a refusal by STS is not taken for one by EC2.
type noCredentials string

func (n noCredentials) Error() string {
	return "there are no usable AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or sign in again. The SDK said: " + string(n)
}
