// Package awsauth finds AWS credentials, and signs requests with them.
package awsauth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/runnel-log/runnel/plugin/httpclient"
)

// PayloadHeader holds the SHA-256 of a request's body. Sign works it out, unless it is set.
const PayloadHeader = "X-Amz-Content-Sha256"

// A Signer signs requests for one service with Signature Version 4. It looks for
// credentials when it first needs them, and renews them. It is safe for concurrent use.
type Signer struct {
	source  Source
	service string
	region  atomic.Pointer[string]

	mu       sync.Mutex
	provider aws.CredentialsProvider // nil until it has worked
}

// NewSigner returns a signer. It reads no file and contacts no server yet.
func NewSigner(source Source, service, region string) *Signer {
	s := &Signer{source: source, service: service}
	s.SetRegion(region)
	return s
}

// Region returns the region that requests are signed for.
func (s *Signer) Region() string { return *s.region.Load() }

// SetRegion changes it.
func (s *Signer) SetRegion(region string) { s.region.Store(&region) }

// Sign is the Sign of a [httpclient.Request].
func (s *Signer) Sign(ctx context.Context, r *http.Request, body httpclient.Body) error {
	keys, err := s.credentials(ctx)
	if _, fromCommand := errors.AsType[*processcreds.ProviderError](err); fromCommand {
		err = errors.New("the credential process failed, or printed no valid credentials") // its own error quotes what it printed
	}
	if err != nil {
		return fmt.Errorf("getting AWS credentials: %w", err)
	}
	if r.Header.Get(PayloadHeader) == "" {
		sum := sha256.New()
		if body != nil {
			if _, err := io.Copy(sum, body.Reader()); err != nil {
				return err
			}
		}
		r.Header.Set(PayloadHeader, hex.EncodeToString(sum.Sum(nil)))
	}
	// A signer is not kept, as it would remember the first secret of a key. S3 alone escapes a path only once.
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = s.service == "s3" })
	return signer.SignHTTP(ctx, keys, r, r.Header.Get(PayloadHeader), s.service, s.Region(), time.Now())
}

func (s *Signer) credentials(ctx context.Context) (keys aws.Credentials, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.provider == nil {
		if s.provider, err = s.source.provider(ctx, s.Region()); err != nil {
			return keys, err
		}
	}
	if keys, err = s.provider.Retrieve(ctx); err != nil {
		s.provider = nil // so that a file which appears later is found
	}
	return keys, err
}

// Forget makes the next request look for credentials afresh. Call it when a server has refused them.
func (s *Signer) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.provider = nil
}
