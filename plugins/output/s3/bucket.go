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
	"os"
	"path/filepath"
	"strings"

	"github.com/runnel-log/runnel/plugin/awsauth"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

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
		files, err := certificatesIn(b.CADir)
		if err != nil {
			return fmt.Errorf("ssl_ca_directory: %w", err)
		}
		secure.CAFiles = append(secure.CAFiles, files...)
		if len(secure.CAFiles) == 0 && b.Verify { // the system's authorities would be trusted in their place
			return fmt.Errorf("ssl_ca_directory: %s holds no certificate that can be read", b.CADir)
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

// certificatesIn lists the PEM files in a folder, which may hold anything else too.
func certificatesIn(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("BEGIN CERTIFICATE")) {
			paths = append(paths, path)
		}
	}
	return paths, nil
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
		misdirected := status == http.StatusMovedPermanently || status == http.StatusBadRequest
		if !misdirected || home == region || !isRegion(home) {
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
