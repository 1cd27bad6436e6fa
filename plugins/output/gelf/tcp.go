package gelf

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

const (
	connectTimeout = 30 * time.Second
	writeTimeout   = 5 * time.Minute
	closeTimeout   = 2 * time.Second
)

// A stream sends each chunk over a connection of its own. GELF has no acknowledgement,
// but a server that ends the connection in order, after our end, has read all of it.
type stream struct {
	address string
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

func newStream(env plugin.Env, address string, c *Config) (*stream, error) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	if !c.TLS {
		return &stream{address, dialer.DialContext}, nil
	}
	config, err := tlsConfig(env, c.TLSOptions)
	if err != nil {
		return nil, &plugin.ParamError{Param: "tls_options", Err: err}
	}
	return &stream{address, (&tls.Dialer{NetDialer: dialer, Config: tlsconf.ForHost(config, c.Host)}).DialContext}, nil
}

func tlsConfig(env plugin.Env, options plugin.Hash) (*tls.Config, error) {
	client := tlsconf.Client{SystemRoots: true}
	for _, option := range options {
		switch option.Name {
		case "ca":
			client.CAFiles, _ = filepath.Glob(filepath.Join(option.Value, "*.[0-9]")) // a folder as OpenSSL keeps it
			if client.CAFiles == nil {
				client.CAFiles = []string{option.Value}
			}
		case "cert":
			client.CertFile = option.Value
		case "key":
			client.KeyFile = option.Value
		case "no_default_ca":
			client.SystemRoots = option.Value != "true"
		case "no_verify":
			client.Insecure = option.Value == "true"
		case "version":
			if err := client.MinVersion.UnmarshalText([]byte(option.Value)); err != nil {
				return nil, err
			}
		case "all_ciphers", "rescue_ssl_errors": // Go has only sound ciphers, and every failure is retried
		default:
			env.Warn("tls_options", "there is no option %q", option.Name)
		}
	}
	for _, path := range []string{client.CertFile, client.KeyFile} {
		if len(path) > 0 && path[0] == '-' { // an error about the file would print the key
			return nil, errors.New("cert and key must name files, not hold PEM text")
		}
	}
	return client.Config()
}

func (s *stream) Write(ctx context.Context, c plugin.Chunk) error {
	conn, err := s.dial(ctx, "tcp", s.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(writeTimeout)) // it fails only on a closed connection, as the write then does
	if _, err := io.Copy(conn, c.Reader()); err != nil {
		return err
	}
	if err := conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		return err
	}
	_ = conn.SetDeadline(time.Now().Add(closeTimeout))
	if _, err = io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil // the server keeps its side open, or skips TLS's goodbye; neither is a refusal
	}
	return err
}
