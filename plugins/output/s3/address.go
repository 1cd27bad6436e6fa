package s3

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/runnel-log/runnel/plugin"
)

const hostBytes = "abcdefghijklmnopqrstuvwxyz0123456789-"

// Prepare fills in the defaults that come from the environment, and checks the names that go into a host's.
func (s *Server) Prepare(env plugin.Env) error {
	s.Region = cmp.Or(s.Region, os.Getenv("AWS_REGION"), "us-east-1")
	s.CAFile = cmp.Or(s.CAFile, os.Getenv("AWS_CA_BUNDLE"))
	if s.Endpoint.parsed == nil {
		if err := s.Endpoint.UnmarshalText([]byte(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")))); err != nil {
			return fmt.Errorf("AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL %w", err)
		}
	}
	switch custom := s.Endpoint.parsed != nil; {
	case s.Bucket == "":
		// Not an error, as Fluentd's dry run passes a bucket that is still to come from the environment.
		env.Warn("s3_bucket", "is empty; events will stay in the buffer")
	case strings.ContainsAny(s.Bucket, "/$ ") || strings.Trim(s.Bucket, ".") == "":
		return plugin.Invalid("s3_bucket", "%q is not the name of a bucket; folders and placeholders belong in path", s.Bucket)
	case strings.HasPrefix(s.Bucket, "arn:"):
		return plugin.Invalid("s3_bucket", "an access point is named by its alias here, not by its ARN")
	case !custom && !isRegion(s.Region):
		return plugin.Invalid("s3_region", "%q is not the name of a region, such as eu-west-1", s.Region)
	case custom && (s.Accelerate || s.DualStack):
		return plugin.Invalid("s3_endpoint", "cannot go with enable_transfer_acceleration or enable_dual_stack")
	case s.Accelerate && (s.PathStyle || strings.Trim(s.Bucket, hostBytes) != ""):
		return plugin.Invalid("enable_transfer_acceleration", "cannot go with force_path_style, or with a dot in the bucket's name")
	}
	return nil
}

func isRegion(name string) bool { return name != "" && strings.Trim(name, hostBytes) == "" }

// address returns the URL of an object, or of the bucket if key is empty.
func (s *Server) address(region, key string) *url.URL {
	u := url.URL{Scheme: "https", Host: s.amazonHost(region)}
	if e := s.Endpoint.parsed; e != nil {
		u = url.URL{Scheme: e.Scheme, Host: e.Host, Path: strings.TrimSuffix(e.Path, "/")}
	}
	inName := hostBytes
	if u.Scheme == "http" {
		inName += "." // a certificate covers only one more level of names
	}
	_, notIP := netip.ParseAddr(u.Hostname())
	switch {
	case !s.PathStyle && notIP != nil && strings.Trim(s.Bucket, inName) == "":
		u.Host, u.Path = s.Bucket+"."+u.Host, u.Path+"/"+key
	case key == "":
		u.Path += "/" + s.Bucket
	default:
		u.Path += "/" + s.Bucket + "/" + key
	}
	u.RawPath = httpbinding.EscapePath(u.Path, false)
	return &u
}

func (s *Server) amazonHost(region string) string {
	service, place, domain := "s3", "."+region, ".amazonaws.com"
	if s.Accelerate {
		service, place = "s3-accelerate", ""
	}
	if s.DualStack {
		service += ".dualstack"
	}
	if strings.HasPrefix(region, "cn-") {
		domain += ".cn"
	}
	return service + place + domain
}
