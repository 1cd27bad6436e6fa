// Package kafka is the client that all the Kafka plugins share, Fluentd's and Flume's.
//
// An output encodes each event with the Append functions, and hands its chunks to a [Producer].
// An input is a [Consumer] with a function that turns records into events.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/runnel-log/runnel/lib/kerberos"
	"github.com/runnel-log/runnel/lib/quickio"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// A Connection says how to reach a cluster. Zero values mean the defaults.
type Connection struct {
	Brokers  []Broker
	ClientID string
	TLS      *tlsconf.Client // nil for plain text
	// Chain is a file of intermediate certificates to send after the client's own.
	Chain string
	Login Login

	ConnectTimeout time.Duration
	AnswerTimeout  time.Duration // beyond what a request itself asks the broker to wait
	MetadataAge    time.Duration // after which new partitions and topics are noticed
	Verbose        bool          // log the client's every step
	// ExistingTopicsOnly keeps the brokers from making a missing topic, even if they are set to.
	ExistingTopicsOnly bool

	log      *slog.Logger
	tls      *tls.Config
	kerberos *kerberos.User
}

// A Broker is a parameter that holds host:port. The port may be left out, and a scheme has no meaning.
type Broker string

// UnmarshalText checks an address.
func (b *Broker) UnmarshalText(text []byte) error {
	address := strings.TrimSpace(string(text))
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = strings.TrimSuffix(rest, "/")
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), "9092"
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || !isHost(host) {
		return fmt.Errorf("%q is not a broker's address: write host:port, with commas between several", text)
	}
	*b = Broker(net.JoinHostPort(host, port))
	return nil
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || text != "" && !strings.ContainsAny(text, " \t:/@\"';")
}

// ErrNoBrokers is the complaint about an empty list of brokers.
var ErrNoBrokers = errors.New("name at least one broker, as host:port")

// open reads the files that c names.
func (c *Connection) open(log *slog.Logger) (err error) {
	c.log = log
	if c.Login.Mechanism == GSSAPI {
		c.kerberos = &kerberos.User{Principal: c.Login.User, Keytab: c.Login.Keytab}
	}
	if c.TLS == nil {
		return nil
	}
	if c.tls, err = c.TLS.Config(); err != nil || c.Chain == "" {
		return err
	}
	c.tls.GetClientCertificate = tlsconf.WithChain(c.tls.GetClientCertificate, c.Chain)
	_, err = c.tls.GetClientCertificate(nil)
	return err
}

func (c *Connection) newClient(own ...kgo.Opt) (*kgo.Client, error) {
	seeds := make([]string, len(c.Brokers))
	for i, b := range c.Brokers {
		seeds[i] = string(b)
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.ClientID(cmp.Or(c.ClientID, "runnel")),
		kgo.SoftwareNameAndVersion("runnel", plugin.Version),
		kgo.Dialer(c.dial),
		kgo.RequestTimeoutOverhead(within(c.AnswerTimeout, 20*time.Second, time.Second, 15*time.Minute)),
		kgo.MetadataMaxAge(c.metadataAge()),
		kgo.MetadataMinAge(250 * time.Millisecond), // so that a new leader is soon found
		kgo.RetryBackoffFn(func(failures int) time.Duration { return 50 * time.Millisecond << min(failures, 6) }),
		kgo.DisableClientMetrics(),
		kgo.WithLogger(clientLog{c.log, c.Verbose}),
	}
	if !c.ExistingTopicsOnly {
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	if mechanism := c.mechanism(); mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	return kgo.NewClient(append(options, own...)...)
}

func (c *Connection) metadataAge() time.Duration {
	return within(c.MetadataAge, time.Minute, time.Second, time.Hour)
}

// within returns a setting, or its default, moved into the range that the client accepts.
func within[T time.Duration | int](setting, otherwise, least, most T) T {
	if setting <= 0 {
		return otherwise
	}
	return min(max(setting, least), most)
}

func (c *Connection) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: within(c.ConnectTimeout, 10*time.Second, time.Second, time.Hour)}
	if c.tls == nil {
		return quickio.Dial(ctx, dialer, network, address)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: tlsconf.ForHost(c.tls, hostOf(address))}).DialContext(ctx, network, address)
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address) // the client always gives a port
	return host
}

// clientLog passes on what the client has to say. It outlasts its errors, so they are warnings.
type clientLog struct {
	log     *slog.Logger
	verbose bool
}

func (l clientLog) Level() kgo.LogLevel {
	if l.verbose {
		return kgo.LogLevelInfo
	}
	return kgo.LogLevelWarn
}

func (l clientLog) Log(level kgo.LogLevel, message string, pairs ...any) {
	if level <= kgo.LogLevelWarn {
		l.log.Warn(message, pairs...)
	} else {
		l.log.Info(message, pairs...)
	}
}
