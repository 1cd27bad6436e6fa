package elasticsearch

import (
	"strings"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/awsauth"
)

// Endpoint is the <endpoint> section.
type Endpoint struct {
	URL     string `param:"url,required" doc:"The address of the domain or collection."`
	Region  string `param:"region,required" doc:"Its region."`
	Service string `param:"aws_service_name" default:"es" enum:"es,aoss" doc:"es for a domain, aoss for a serverless collection."`

	KeyID        string `param:"access_key_id,secret" doc:"With secret_access_key, the key to sign with. Without a key or a role, the AWS credential chain is used."`
	Secret       string `param:"secret_access_key,secret" doc:"The secret of that key."`
	Role         string `param:"assume_role_arn" doc:"Without a key, the role to assume."`
	Session      string `param:"assume_role_session_name" default:"fluentd" doc:"The name of that role's session."`
	TokenFile    string `param:"assume_role_web_identity_token_file" doc:"The file with the OIDC token that the role is assumed with."`
	STSRegion    string `param:"sts_credentials_region" doc:"The region where the role is assumed, if not region."`
	ContainerURI string `param:"ecs_container_credentials_relative_uri" doc:"Without a key or a role, the path at which ECS serves the task's credentials."`

	_ plugin.Unneeded `param:"refresh_credentials_interval" doc:"Credentials are renewed before they expire."`
}

// Prepare checks the addresses.
func (e *Endpoint) Prepare(plugin.Env) error {
	switch {
	case !strings.HasPrefix(e.URL, "https://") && !strings.HasPrefix(e.URL, "http://"):
		return plugin.Invalid("url", "must start with https:// or http://")
	case e.Region == "":
		return plugin.Invalid("region", "must not be empty")
	case e.ContainerURI != "" && e.ContainerURI[0] != '/':
		return plugin.Invalid("ecs_container_credentials_relative_uri", "must start with a slash")
	}
	return nil
}

// takeOver makes the endpoint the only server and the only login of c, and returns its signer.
func (e *Endpoint) takeOver(env plugin.Env, c *config) *awsauth.Signer {
	warnUnused(env, "an output with <endpoint>", "host", "hosts", "port", "path", "user", "password")
	c.Host, c.Hosts, c.Path, c.User = "", e.URL, "", ""
	var source awsauth.Source
	switch {
	case e.KeyID != "" && e.Secret != "":
		source.KeyID, source.Secret = e.KeyID, e.Secret
	case e.Role != "":
		source.Role = &awsauth.Role{ARN: e.Role, Session: e.Session, TokenFile: e.TokenFile, Region: e.STSRegion}
	default:
		source.ContainerURI = e.ContainerURI
	}
	return awsauth.NewSigner(source, e.Service, e.Region)
}
