package awsauth

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
)

// A Source says where credentials come from: the first of its fields that is set, or else the
// chain of AWS's own tools (the environment, a web identity, the shared files, ECS or EKS, EC2).
type Source struct {
	KeyID, Secret string
	Process       string // a command that prints them
	ContainerURI  string // the path at which ECS serves them
	Instance      *Instance
	Shared        *Shared
	Profile       string // for the chain

	// Role, if set, is assumed with those credentials.
	Role *Role
}

// Shared is a profile in a credentials file. Empty fields have AWS's defaults.
type Shared struct{ Path, Profile string }

// Instance is the metadata service of EC2. Zero fields have AWS's defaults.
type Instance struct {
	Address string
	Port    int
	Retries int
	Timeout time.Duration
}

// A Role is what to ask of STS.
type Role struct {
	ARN, Session string
	TokenFile    string // with it, the role is assumed by web identity
	Policy       string
	ExternalID   string
	Duration     time.Duration

	Region, Endpoint string
	Proxy            *url.URL
}

const (
	// renewal is how long before they expire credentials are replaced, so that they outlast an upload's start.
	renewal       = 5 * time.Minute
	containerHost = "http://169.254.170.2"
)

func renewEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewal }

func (s Source) provider(ctx context.Context, region string) (aws.CredentialsProvider, error) {
	own, err := s.named(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithSharedConfigProfile(s.Profile),
		config.WithCredentialsProvider(own), config.WithCredentialsCacheOptions(renewEarly), config.WithLogger(logging.Nop{}))
	if err != nil || s.Role == nil {
		return settings.Credentials, err
	}
	return aws.NewCredentialsCache(s.Role.provider(settings), renewEarly), nil
}

// named returns the provider that s asks for, or nil for the chain.
func (s Source) named(ctx context.Context) (aws.CredentialsProvider, error) {
	switch inContainer := os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); {
	case s.KeyID != "":
		return credentials.NewStaticCredentialsProvider(s.KeyID, s.Secret, ""), nil
	case s.Process != "":
		return processcreds.NewProvider(s.Process), nil
	case s.ContainerURI != "", s.Instance != nil && inContainer != "":
		return endpointcreds.New(containerHost + cmp.Or(s.ContainerURI, inContainer)), nil
	case s.Instance != nil:
		return s.Instance.provider(), nil
	case s.Shared != nil:
		return s.Shared.provider(ctx)
	}
	return nil, nil
}

func (s *Shared) provider(ctx context.Context) (aws.CredentialsProvider, error) {
	path := cmp.Or(s.Path, os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename())
	name := cmp.Or(s.Profile, os.Getenv("AWS_PROFILE"), "default")
	profile, err := config.LoadSharedConfigProfile(ctx, name, func(o *config.LoadSharedConfigOptions) {
		o.CredentialsFiles, o.ConfigFiles = []string{path}, []string{}
	})
	if err == nil && profile.Credentials.HasKeys() {
		return credentials.StaticCredentialsProvider{Value: profile.Credentials}, nil
	}
	return nil, fmt.Errorf("%s cannot be read, or has no keys for the profile %s", path, name)
}

func (i *Instance) provider() aws.CredentialsProvider {
	var options imds.Options
	if i.Address != "" || i.Port != 0 {
		options.Endpoint = "http://" + net.JoinHostPort(cmp.Or(i.Address, "169.254.169.254"), strconv.Itoa(cmp.Or(i.Port, 80)))
	}
	if i.Timeout > 0 {
		options.HTTPClient, options.DisableDefaultTimeout = &http.Client{Transport: new(http.Transport), Timeout: i.Timeout}, true
	}
	if i.Retries > 0 {
		options.Retryer = retry.AddWithMaxAttempts(retry.NewStandard(), i.Retries+1)
	}
	return ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = imds.New(options) })
}

func (r *Role) provider(settings aws.Config) aws.CredentialsProvider {
	client := sts.NewFromConfig(settings, func(o *sts.Options) {
		o.Region, o.BaseEndpoint = cmp.Or(r.Region, o.Region), cmp.Or(unlessEmpty(r.Endpoint), o.BaseEndpoint)
		if r.Proxy != nil {
			o.HTTPClient = awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.Proxy = http.ProxyURL(r.Proxy) })
		}
	})
	duration := cmp.Or(r.Duration, time.Hour)
	if r.TokenFile != "" {
		return stscreds.NewWebIdentityRoleProvider(client, r.ARN, stscreds.IdentityTokenFile(r.TokenFile), func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName, o.Duration, o.Policy = r.Session, duration, unlessEmpty(r.Policy)
		})
	}
	return stscreds.NewAssumeRoleProvider(client, r.ARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration, o.Policy, o.ExternalID = r.Session, duration, unlessEmpty(r.Policy), unlessEmpty(r.ExternalID)
	})
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
