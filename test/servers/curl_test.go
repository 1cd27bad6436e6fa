//go:build servers && linux

package servers

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/tlsconf/tlstest"
)

func TestCurlPostsEvents(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	pair := authority.Issue(t, "localhost")
	plain, secure := freePort(t), freePort(t)
	runnel := startRunnel(t, fmt.Sprintf(`
<source>
  @type http
  bind 127.0.0.1
  port %d
</source>
<source>
  @type http
  bind 127.0.0.1
  port %d
  <transport tls>
    cert_path %s
    private_key_path %s
  </transport>
</source>
<match **>
  @type stdout
</match>`, plain, secure, pair.CertPath, pair.KeyPath))

	// For a body this large, curl first asks whether to continue.
	large := writeFile(t, t.TempDir(), "large.json", `{"by":"curl"}`+strings.Repeat(" ", 2<<20))
	for tag, args := range map[string][]string{
		"form":      {"-d", `json={"by":"curl"}`},
		"encoded":   {"--data-urlencode", `json={"by": "curl"}`},
		"multipart": {"-F", `json={"by":"curl"}`},
		"json":      {"-H", "Content-Type: application/json", "-d", `[{"by":"curl"}]`},
		"chunked":   {"-H", "Content-Type: application/x-ndjson", "-H", "Transfer-Encoding: chunked", "-d", `{"by":"curl"}`},
		"large":     {"-H", "Content-Type: application/json", "--data-binary", "@" + large},
	} {
		for scheme, port := range map[string]int{"http": plain, "https": secure} {
			url := fmt.Sprintf("%s://127.0.0.1:%d/%[1]s/%[3]s?time=1700000000", scheme, port, tag)
			output(t, exec.Command("curl", append([]string{"-q", "-sS", "--fail", "--noproxy", "*", "--cacert", authority.CertPath, url}, args...)...))
			runnel.awaitLog(t, fmt.Sprintf(`2023-11-14 22:13:20.000000000 +0000 %s.%s: {"by":"curl"}`, scheme, tag))
		}
	}
}
