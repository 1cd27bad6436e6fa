package tlsconf

import (
	"cmp"
	"crypto/fips140"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync"

	"github.com/runnel-log/runnel/plugin"
)

// Server holds the TLS parameters of a <transport> section.
type Server struct {
	CertPath             string `param:"cert_path" doc:"The server's certificate, then any intermediates. New connections use new files as soon as they are in place."`
	PrivateKeyPath       string `param:"private_key_path" doc:"The key of cert_path."`
	PrivateKeyPassphrase string `param:"private_key_passphrase,secret" doc:"What that key is encrypted with."`

	ClientCertAuth bool   `param:"client_cert_auth" doc:"Admit only clients with a valid certificate."`
	CAPath         string `param:"ca_path" doc:"The authorities that clients' certificates must come from. The default is the system's."`

	Version    Version `param:"version" doc:"The only version of TLS to speak, such as TLSv1_2. The default is 1.2 and 1.3."`
	MinVersion Version `param:"min_version" doc:"The lowest version of TLS to speak."`
	MaxVersion Version `param:"max_version" doc:"The highest version of TLS to speak."`
	Ciphers    Ciphers `param:"ciphers" doc:"The ciphers for TLS 1.2 and below, as an OpenSSL list."`
	EnsureFIPS bool    `param:"ensure_fips" doc:"Refuse to start unless the process runs in FIPS 140 mode."`

	CACertPath             string `param:"ca_cert_path" doc:"Without cert_path, the authority that signs a certificate made at start."`
	CAPrivateKeyPath       string `param:"ca_private_key_path" doc:"The key of ca_cert_path."`
	CAPrivateKeyPassphrase string `param:"ca_private_key_passphrase,secret" doc:"What that key is encrypted with."`
	Insecure               bool   `param:"insecure" doc:"Without cert_path or ca_cert_path, use a self-signed certificate made at start."`

	Generation

	// Keystore, if it has a path, takes the place of CertPath. It is for plugins that have Java's parameters.
	Keystore Keystore

	_ plugin.Unsupported `param:"cert_verifier" doc:"Ruby callbacks do not run. Use ca_path with an authority that signs only the clients to admit."`
}

// Check tests the parameters against each other. It reads no file.
func (s *Server) Check(env plugin.Env) error {
	var errs []error
	switch {
	case s.Keystore.Path != "":
	case s.CertPath != "" && s.PrivateKeyPath == "":
		errs = append(errs, plugin.Invalid("cert_path", "needs private_key_path"))
	case s.CertPath != "":
	case s.CACertPath != "" && s.CAPrivateKeyPath == "":
		errs = append(errs, plugin.Invalid("ca_cert_path", "needs ca_private_key_path"))
	case s.CACertPath == "" && !s.Insecure:
		errs = append(errs, plugin.Invalid("@arg", "TLS needs a certificate: set cert_path, ca_cert_path or insecure"))
	case s.KeyBits < minKeyBits || s.KeyBits > maxKeyBits:
		errs = append(errs, plugin.Invalid("generate_private_key_length", "must be between %d and %d", minKeyBits, maxKeyBits))
	case s.CACertPath == "":
		env.Warn("insecure", "clients cannot verify a self-signed certificate")
	}
	if lowest, highest := s.versions(); lowest > highest {
		errs = append(errs, plugin.Invalid("min_version", "%v is above max_version, %v", lowest, highest))
	}
	if s.ClientCertAuth && s.CAPath == "" {
		env.Warn("client_cert_auth", "without ca_path, a certificate from any authority that the system trusts is admitted")
	}
	if s.EnsureFIPS && !fips140.Enabled() {
		errs = append(errs, plugin.Invalid("ensure_fips", "FIPS 140 mode is off; set GODEBUG=fips140=on in the environment"))
	}
	return errors.Join(errs...)
}

func (s *Server) versions() (lowest, highest Version) {
	if s.Version != 0 && s.MinVersion == 0 && s.MaxVersion == 0 {
		return s.Version, s.Version
	}
	highest = cmp.Or(s.MaxVersion, tls.VersionTLS13)
	return cmp.Or(s.MinVersion, min(highest, tls.VersionTLS12)), highest
}

// Open reads the files that s names. The result reads them again whenever they have changed.
func (s *Server) Open(env plugin.Env) (*tls.Config, error) {
	r := &reloader{server: s, log: env.Log(), hostname: env.System().Hostname}
	r.seen = r.look()
	var err error
	if r.config, err = s.load(r.hostname); err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: r.current}, nil
}

func (s *Server) load(hostname string) (*tls.Config, error) {
	pair, err := s.certificate(hostname)
	if err != nil {
		return nil, err
	}
	lowest, highest := s.versions()
	config := &tls.Config{
		Certificates: []tls.Certificate{pair},
		MinVersion:   uint16(lowest),
		MaxVersion:   uint16(highest),
		CipherSuites: s.Ciphers.Suites(),
		// A client that only writes would leave a ticket unread, and so close with a reset that discards its last data.
		SessionTicketsDisabled: true,
	}
	if s.ClientCertAuth {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	if s.CAPath != "" {
		config.ClientCAs, err = LoadPool(false, s.CAPath)
	}
	return config, err
}

func (s *Server) certificate(hostname string) (tls.Certificate, error) {
	switch {
	case s.Keystore.Path != "":
		return s.Keystore.KeyPair()
	case s.CertPath != "":
		return LoadKeyPair(s.CertPath, s.PrivateKeyPath, s.PrivateKeyPassphrase)
	case s.CACertPath != "":
		authority, err := LoadKeyPair(s.CACertPath, s.CAPrivateKeyPath, s.CAPrivateKeyPassphrase)
		if err != nil {
			return tls.Certificate{}, err
		}
		return s.generate(hostname, &authority)
	}
	return s.generate(hostname, nil)
}

// A reloader looks at the files before each handshake, which costs far more than that.
type reloader struct {
	server   *Server
	log      *slog.Logger
	hostname string

	mu     sync.Mutex
	seen   fileStates
	config *tls.Config
}

type fileStates [6]os.FileInfo

func (r *reloader) look() (states fileStates) {
	s := r.server
	for i, path := range [...]string{s.CertPath, s.PrivateKeyPath, s.CAPath, s.CACertPath, s.CAPrivateKeyPath, s.Keystore.Path} {
		if path != "" {
			states[i], _ = os.Stat(path) // a missing file is a state too
		}
	}
	return states
}

func (f fileStates) equal(other fileStates) bool {
	for i, a := range f {
		b := other[i]
		if (a == nil) != (b == nil) || a != nil && (!os.SameFile(a, b) || a.Size() != b.Size() || !a.ModTime().Equal(b.ModTime()) || a.Mode() != b.Mode()) {
			return false
		}
	}
	return true
}

func (r *reloader) current(*tls.ClientHelloInfo) (*tls.Config, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if states := r.look(); !states.equal(r.seen) {
		r.seen = states
		if config, err := r.server.load(r.hostname); err != nil {
			r.log.Warn("the changed TLS files cannot be used, so the earlier ones stay", "error", err)
		} else {
			r.config = config
			r.log.Info("loaded the changed TLS files")
		}
	}
	return r.config, nil
}
