package s3

import (
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/awsauth"
)

// Credentials holds the ways to log in, in the order in which they win. With none, the AWS credential chain is used.
type Credentials struct {
	AssumeRole  *AssumeRole        `section:"assume_role_credentials" doc:"A role to assume, with aws_key_id or else with the AWS credential chain."`
	KeyID       string             `param:"aws_key_id,secret" doc:"An access key. Without any credentials here, the AWS credential chain is used."`
	Secret      string             `param:"aws_sec_key,secret" doc:"Its secret."`
	Profile     string             `param:"aws_profile" doc:"A profile in AWS's shared files."`
	Process     string             `param:"aws_credential_process" doc:"A command that prints credentials."`
	WebIdentity *WebIdentity       `section:"web_identity_credentials" doc:"A role to assume with an OIDC token, as on EKS."`
	Instance    *InstanceProfile   `section:"instance_profile_credentials" doc:"Use the role of the EC2 instance or ECS task."`
	Shared      *SharedCredentials `section:"shared_credentials" doc:"Use a credentials file."`
	IAMRetries  *int               `param:"aws_iam_retries" deprecated:"use <instance_profile_credentials>" doc:"The same as retries in that section."`
}

// Role holds what both ways to assume a role have.
type Role struct {
	ARN      string `param:"role_arn,required,secret" doc:"The role."`
	Session  string `param:"role_session_name,required" doc:"The name of its session."`
	Policy   string `param:"policy" doc:"A policy, as JSON, that narrows the role's rights."`
	Seconds  int    `param:"duration_seconds" default:"3600" doc:"How long a session lasts."`
	Region   string `param:"sts_region" doc:"The region of STS, if not s3_region."`
	Endpoint URL    `param:"sts_endpoint_url" doc:"The address of STS."`
	Proxy    URL    `param:"sts_http_proxy,secret" doc:"The proxy for STS."`
}

func (r *Role) with(externalID, tokenFile string) *awsauth.Role {
	role := &awsauth.Role{
		ARN: r.ARN, Session: r.Session, Policy: r.Policy, Duration: time.Duration(r.Seconds) * time.Second,
		Region: r.Region, Proxy: r.Proxy.parsed, ExternalID: externalID, TokenFile: tokenFile,
	}
	if r.Endpoint.parsed != nil {
		role.Endpoint = r.Endpoint.parsed.String()
	}
	return role
}

// AssumeRole is the <assume_role_credentials> section.
type AssumeRole struct {
	Role
	ExternalID string `param:"external_id,secret" doc:"The ID that the role's owner demands."`
}

// WebIdentity is the <web_identity_credentials> section.
type WebIdentity struct {
	Role
	TokenFile string `param:"web_identity_token_file,required" doc:"The file with the token. It is read anew for each session."`
}

// InstanceProfile is the <instance_profile_credentials> section.
type InstanceProfile struct {
	Address     string        `param:"ip_address" doc:"The address of the metadata service."`
	Port        int           `param:"port" doc:"Its port."`
	Retries     int           `param:"retries" doc:"How often to ask it again, before the upload fails and is retried."`
	OpenTimeout time.Duration `param:"http_open_timeout" doc:"How long connecting may take. A request may take the sum of both timeouts."`
	ReadTimeout time.Duration `param:"http_read_timeout" doc:"How long the answer may take."`
}

// SharedCredentials is the <shared_credentials> section.
type SharedCredentials struct {
	Path    string `param:"path" doc:"The file. The default is ~/.aws/credentials."`
	Profile string `param:"profile_name" doc:"The profile. The default is $AWS_PROFILE, or else default."`
}

// Prepare warns of half a key.
func (c *Credentials) Prepare(env plugin.Env) error {
	if (c.KeyID == "") != (c.Secret == "") {
		env.Warn("aws_key_id", "and aws_sec_key have no effect without each other")
		c.KeyID, c.Secret = "", ""
	}
	return nil
}

func (c *Credentials) source() awsauth.Source {
	switch {
	case c.AssumeRole != nil:
		return awsauth.Source{KeyID: c.KeyID, Secret: c.Secret, Role: c.AssumeRole.with(c.AssumeRole.ExternalID, "")}
	case c.KeyID != "":
		return awsauth.Source{KeyID: c.KeyID, Secret: c.Secret}
	case c.Profile != "":
		return awsauth.Source{Profile: c.Profile}
	case c.Process != "":
		return awsauth.Source{Process: c.Process}
	case c.WebIdentity != nil:
		return awsauth.Source{Role: c.WebIdentity.with("", c.WebIdentity.TokenFile)}
	case c.Instance != nil:
		i := c.Instance
		return awsauth.Source{Instance: &awsauth.Instance{Address: i.Address, Port: i.Port, Retries: i.Retries, Timeout: i.OpenTimeout + i.ReadTimeout}}
	case c.Shared != nil:
		return awsauth.Source{Shared: (*awsauth.Shared)(c.Shared)}
	case c.IAMRetries != nil:
		return awsauth.Source{Instance: &awsauth.Instance{Retries: *c.IAMRetries}}
	}
	return awsauth.Source{}
}
