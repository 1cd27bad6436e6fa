package s3

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/awsauth"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

const hostBytes = "abcdefghijklmnopqrstuvwxyz0123456789-"

// Prepare fills in the defaults that come from the environment, and checks the names that go into a host's.
func (s *Server) Prepare(env plugin.Env) error {
	s.Region, s.CAFile = cmp.Or(s.Region, os.Getenv("AWS_REGION"), "us-east-1"), cmp.Or(s.CAFile, os.Getenv("AWS_CA_BUNDLE"))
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

// A bucket sends the few requests of S3's API that the output needs.
type bucket struct {
	*Server
	log    *slog.Logger
	signer *awsauth.Signer
	http   *httpclient.Client
}

func (b *bucket) open() (err error) {
	secure := tlsconf.Client{Insecure: !b.Verify}
	if b.CAFile != "" {
		secure.CAFiles = []string{b.CAFile}
	}
	if b.CADir != "" {
		entries, err := os.ReadDir(b.CADir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(b.CADir, entry.Name())
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("BEGIN CERTIFICATE")) { // the folder may hold anything else too
				secure.CAFiles = append(secure.CAFiles, path)
			}
		}
	}
	options := httpclient.Options{Proxy: http.ProxyFromEnvironment, KeepAlive: true}
	if b.Proxy.parsed != nil {
		options.Proxy = http.ProxyURL(b.Proxy.parsed)
	}
	options.TLS, err = secure.Config()
	b.http = httpclient.New(options)
	return err
}

// A call is one request.
type call struct {
	method, key, query string
	header             http.Header
	body               httpclient.Body
}

// do sends a call, and returns the header of the answer. A refusal is a [*refusal].
func (b *bucket) do(ctx context.Context, c call) (answer http.Header, err error) {
	if b.Bucket == "" {
		return nil, errors.New("s3_bucket is empty")
	}
	for range 2 {
		region := b.signer.Region()
		u := b.address(region, c.key)
		u.RawQuery, answer = c.query, nil
		err = b.http.Do(ctx, httpclient.Request{Method: c.method, URL: u, Header: c.header, Body: c.body, Sign: b.signer.Sign, AnswerHeader: &answer}, nil)
		home, status := answer.Get("X-Amz-Bucket-Region"), httpclient.Status(err)
		if home == region || !isRegion(home) || status != http.StatusMovedPermanently && status != http.StatusBadRequest {
			break
		}
		b.log.Warn("the bucket is in another region than s3_region, so that one is used", "region", home)
		b.signer.SetRegion(home)
	}
	status, ok := errors.AsType[*httpclient.StatusError](err)
	if !ok {
		return answer, err
	}
	r := &refusal{status: status.Code, what: fmt.Sprintf("%s s3://%s/%s", c.method, b.Bucket, c.key)}
	_ = xml.Unmarshal([]byte(status.Excerpt), r) // the excerpt may be cut short, after the parts that matter
	if r.status == http.StatusForbidden || r.Code == "ExpiredToken" {
		b.signer.Forget()
	}
	return answer, r
}

// A refusal is an answer other than success. An answer to HEAD has only its status.
type refusal struct {
	Code, Message string

	status int
	what   string
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %d %s: %s", r.what, r.status, cmp.Or(r.Code, http.StatusText(r.status)), r.Message), ": ")
}

// refusalIn returns the refusal behind err, or else an empty one.
func refusalIn(err error) *refusal {
	r, _ := errors.AsType[*refusal](err)
	return cmp.Or(r, new(refusal))
}
