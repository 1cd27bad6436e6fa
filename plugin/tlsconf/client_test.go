package tlsconf_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"

	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// tlsServer starts a server that asks for a client certificate, and saves its own as Windows would.
func tlsServer(t *testing.T, auth tls.ClientAuthType) (server *httptest.Server, certFile string) {
	server = httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{ClientAuth: auth, MaxVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, savePEM(t, &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

func savePEM(t *testing.T, block *pem.Block) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func dial(c tlsconf.Client, server *httptest.Server) error {
	config, err := c.Config()
	if err != nil {
		return err
	}
	conn, err := tls.Dial("tcp", server.Listener.Addr().String(), tlsconf.ForHost(config, "127.0.0.1"))
	if err != nil {
		return err
	}
	return conn.Close()
}

func TestClientVerifiesTheServer(t *testing.T) {
	server, cert := tlsServer(t, tls.NoClientCert)
	trusted := []string{cert}
	for name, test := range map[string]struct {
		client tlsconf.Client
		ok     bool
	}{
		"unknown authority":           {tlsconf.Client{}, false},
		"own authority":               {tlsconf.Client{CAFiles: trusted}, true},
		"beside the system's":         {tlsconf.Client{CAFiles: trusted, SystemRoots: true}, true},
		"wrong name":                  {tlsconf.Client{CAFiles: trusted, ServerName: "other.invalid"}, false},
		"any name":                    {tlsconf.Client{CAFiles: trusted, ServerName: "other.invalid", AnyName: true}, true},
		"any name, unknown authority": {tlsconf.Client{AnyName: true}, false},
		"insecure":                    {tlsconf.Client{Insecure: true}, true},
		"version too old":             {tlsconf.Client{Insecure: true, MinVersion: tls.VersionTLS13}, false},
		"missing file":                {tlsconf.Client{CAFiles: []string{cert + ".absent"}}, false},
	} {
		if err := dial(test.client, server); (err == nil) != test.ok {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestClientKeyMayBeEncrypted(t *testing.T) {
	server, cert := tlsServer(t, tls.RequireAnyClientCert)
	key := server.TLS.Certificates[0].PrivateKey
	plain, _ := x509.MarshalPKCS8PrivateKey(key)
	modern, _ := pkcs8.MarshalPrivateKey(key, []byte("sesame"), nil)
	legacy, _ := x509.EncryptPEMBlock(strings.NewReader("sixteen bytes iv"), "RSA PRIVATE KEY", plain, []byte("sesame"), x509.PEMCipherAES256) //nolint:staticcheck // the format under test
	if dial(tlsconf.Client{Insecure: true}, server) == nil {
		t.Fatal("the server takes a client without a certificate")
	}
	for _, block := range []*pem.Block{{Type: "PRIVATE KEY", Bytes: plain}, {Type: "ENCRYPTED PRIVATE KEY", Bytes: modern}, legacy} {
		c := tlsconf.Client{Insecure: true, CertFile: cert, KeyFile: savePEM(t, block), Passphrase: "sesame"}
		if err := dial(c, server); err != nil {
			t.Errorf("%s: %v", block.Type, err)
		}
		for _, c.Passphrase = range []string{"", "barley"} {
			if _, err := c.Config(); block.Type != "PRIVATE KEY" && (err == nil || !strings.Contains(err.Error(), c.KeyFile)) {
				t.Errorf("%s with the passphrase %q: %v", block.Type, c.Passphrase, err)
			}
		}
	}
}

func TestCipherLists(t *testing.T) {
	const rsaGCM, rsaChaCha = tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
	for list, want := range map[string][]uint16{
		"ECDHE-RSA-AES128-GCM-SHA256:UNKNOWN":       {rsaGCM},
		"ALL:!aNULL:!ECDSA:!SHA1:-AES256:@STRENGTH": {rsaGCM, rsaChaCha},
		"!AES256,ECDHE+aRSA+AESGCM":                 {rsaGCM},
		"AES128-SHA":                                {tls.TLS_RSA_WITH_AES_128_CBC_SHA},
		"RC4":                                       nil,
		"ECDHE-RSA-CHACHA20-POLY1305:!CHACHA20:CHACHA20": nil,
	} {
		var c tlsconf.Ciphers
		if err := c.UnmarshalText([]byte(list)); !slices.Equal(c.Suites(), want) || (err != nil) != (want == nil) {
			t.Errorf("%s: %x, %v", list, c.Suites(), err)
		}
	}
}
