package kafka

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/runnel-log/runnel/lib/kerberos"
)

// The SASL mechanisms.
const (
	Plain    = "PLAIN"
	SCRAM256 = "SCRAM-SHA-256"
	SCRAM512 = "SCRAM-SHA-512"
	GSSAPI   = "GSSAPI"
	MSKIAM   = "AWS_MSK_IAM"
)

// A Login is who the client says it is.
type Login struct {
	Mechanism string // empty for none
	User      string // or the principal, or the ID of the AWS key
	Password  string // or the AWS secret
	Keytab    string // if empty, kinit's tickets are used
	Service   string // the brokers' name in Kerberos
}

func (c *Connection) mechanism() sasl.Mechanism {
	switch l := c.Login; l.Mechanism {
	case Plain:
		return plain.Auth{User: l.User, Pass: l.Password}.AsMechanism()
	case SCRAM256:
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha256Mechanism()
	case SCRAM512:
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha512Mechanism()
	case MSKIAM:
		return aws.Auth{AccessKey: l.User, SecretKey: l.Password}.AsManagedStreamingIAMMechanism()
	case GSSAPI:
		return gssapi{c.kerberos, cmp.Or(l.Service, "kafka")}
	}
	return nil
}

// gssapi is the mechanism of RFC 4752.
type gssapi struct {
	user    *kerberos.User
	service string
}

func (gssapi) Name() string { return GSSAPI }

func (g gssapi) Authenticate(_ context.Context, address string) (sasl.Session, []byte, error) {
	session, token, err := g.user.Start(g.service + "/" + strings.ToLower(hostOf(address)))
	return gssapiSession{session}, token, err
}

type gssapiSession struct{ *kerberos.Session }

// Challenge answers the broker's offer of security layers. Kafka uses none: that is left to TLS.
func (s gssapiSession) Challenge(token []byte) (done bool, answer []byte, err error) {
	const noLayer = 1
	offer, err := s.Unwrap(token)
	if err != nil {
		return false, nil, err
	}
	if len(offer) != 4 || offer[0]&noLayer == 0 {
		return false, nil, errors.New("the broker demands a Kerberos security layer")
	}
	answer, err = s.Wrap([]byte{noLayer, 0, 0, 0})
	return true, answer, err
}
