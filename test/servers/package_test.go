//go:build servers && linux

package servers

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/runnel-log/runnel/plugin"
)

// pack runs packaging/build on the binary under test, and returns the folder that it wrote.
func pack(t *testing.T, kinds, revision string) string {
	binary, err := buildRunnel()
	must(t, err)
	out := t.TempDir()
	output(t, exec.Command("../../packaging/build", "-target", "linux/"+runtime.GOARCH, "-binary", binary, "-only", kinds, "-revision", revision, "-out", out))
	return out
}

// A tree is a scratch root that dpkg installs into, so that the machine stays as it was.
type tree struct {
	*testing.T
	root string
}

func newTree(t *testing.T) tree {
	tr := tree{t, sharedDir(t)}
	for _, folder := range []string{"etc", "var/lib/dpkg/updates", "var/log"} {
		must(t, os.MkdirAll(tr.path(folder), 0o755))
	}
	for name, text := range map[string]string{"etc/passwd": "root:x:0:0::/root:/bin/sh\n", "etc/group": "root:x:0:\nadm:x:4:\n", "var/lib/dpkg/status": ""} {
		writeFile(t, tr.root, name, text)
	}
	return tr
}

func (tr tree) path(name string) string { return filepath.Join(tr.root, name) }

func (tr tree) read(name string) string {
	text, _ := os.ReadFile(tr.path(name))
	return string(text)
}

func (tr tree) dpkg(args ...string) {
	tr.Helper()
	output(tr, exec.Command("dpkg", append([]string{"--root", tr.root, "--log", tr.path("var/log/dpkg.log"), "--force-script-chrootless", "--force-depends"}, args...)...))
}

func (tr tree) install(revision string) {
	debs, err := filepath.Glob(filepath.Join(pack(tr.T, "deb", revision), "*.deb"))
	must(tr, err)
	tr.dpkg(append([]string{"--install"}, debs...)...)
}

// serve runs the installed program as its unit would: as the service's user, in the group adm, with the service's state.
func (tr tree) serve() *collector {
	state, err := os.Stat(tr.path("var/lib/runnel"))
	must(tr, err)
	owner := state.Sys().(*syscall.Stat_t)
	if account := fmt.Sprintf(":%d:%d:log collector:/var/lib/runnel:", owner.Uid, owner.Gid); !strings.Contains(tr.read("etc/passwd"), account) {
		tr.Fatalf("the state belongs to %s, but the users are:\n%s", account, tr.read("etc/passwd"))
	}
	cmd := exec.Command(tr.path("usr/bin/runnel"), "-c", tr.path("etc/runnel/fluent.conf"))
	cmd.Dir, cmd.Env = "/", []string{"STATE_DIRECTORY=" + tr.path("var/lib/runnel"), "RUNTIME_DIRECTORY=" + tr.path("var/lib/runnel")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid, Groups: []uint32{4}}}
	c := &collector{process: start(tr, cmd)}
	c.awaitLog(tr, "is now running")
	return c
}

func (tr tree) logRequest(path string) {
	file, err := os.OpenFile(tr.path("var/log/access.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	must(tr, err)
	_, err = fmt.Fprintf(file, "192.0.2.1 - - [03/Mar/2022:09:15:01 +0000] \"GET %s HTTP/1.1\" 200 5 \"-\" \"curl\"\n", path)
	must(tr, errors.Join(err, file.Chown(0, 4), file.Close()))
}

func TestDebianPackage(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("dpkg and useradd need root")
	}
	tr := newTree(t)
	tr.install("1")
	if groups := tr.read("etc/group"); !strings.Contains(groups, "adm:x:4:runnel,td-agent") && !strings.Contains(groups, "adm:x:4:td-agent,runnel") {
		t.Errorf("the services cannot read logs:\n%s", groups)
	}
	output(t, exec.Command(tr.path("usr/bin/runnel"), "-c", tr.path("etc/runnel/fluent.conf"), "--dry-run"))
	output(t, exec.Command(tr.path("usr/sbin/td-agent"), "-c", tr.path("etc/td-agent/td-agent.conf"), "--dry-run"))
	output(t, exec.Command(tr.path("usr/sbin/td-agent-gem"), "install", "fluent-plugin-elasticsearch"))
	output(t, exec.Command(tr.path("usr/bin/flume-ng"), "version"))
	tr.checkManual()
	tr.checkUnits()

	// The server is down before the upgrade, so the first request has to survive it in the state folder.
	port := freePort(t)
	config := fmt.Sprintf(`
		<source>
			@type tail
			path %s
			read_from_head true
			tag nginx
			<parse>
				@type nginx
			</parse>
		</source>
		<match nginx>
			@type forward
			require_ack_response true
			<server>
				host 127.0.0.1
				port %d
			</server>
			<buffer>
				flush_mode immediate
				retry_max_interval 0.2
			</buffer>
		</match>`, tr.path("var/log/access.log"), port)
	writeFile(t, tr.root, "etc/runnel/fluent.conf", config)
	writeFile(t, tr.root, "etc/td-agent/td-agent.conf", config)
	tr.logRequest("/before")
	service := tr.serve()
	service.awaitLog(t, "failed to flush")
	service.stop(t)
	must(t, os.Remove(tr.path("var/log/access.log")))

	tr.install("2")
	if status := tr.read("var/lib/dpkg/status"); strings.Count(status, "Version: "+plugin.Version+"-2\n") != 2 {
		t.Errorf("not upgraded:\n%s", status)
	}
	if tr.read("etc/runnel/fluent.conf") != config || tr.read("etc/td-agent/td-agent.conf") != config {
		t.Error("the upgrade has changed a configuration")
	}
	server := startRunnel(t, fmt.Sprintf("<source>\n@type forward\nbind 127.0.0.1\nport %d\n</source>\n<match>\n@type stdout\n</match>", port))
	tr.logRequest("/after")
	service = tr.serve()
	server.awaitLog(t, `"path":"/before"`)
	server.awaitLog(t, `"path":"/after"`)
	service.stop(t)

	tr.dpkg("--purge", "runnel-compat", "runnel")
	for _, name := range []string{"usr/bin/runnel", "usr/sbin/td-agent", "etc/runnel", "etc/init.d/runnel", "var/log/runnel"} {
		if _, err := os.Lstat(tr.path(name)); err == nil {
			t.Errorf("the purge has left %s", name)
		}
	}
}

// checkManual looks for roff's warnings, and for commands that the page lacks.
func (tr tree) checkManual() {
	cmd := exec.Command("man", "--warnings", "--local-file", tr.path("usr/share/man/man1/runnel.1.gz"))
	cmd.Env = append(os.Environ(), "LC_ALL=C", "MANWIDTH=200")
	page, err := cmd.CombinedOutput()
	if err != nil || bytes.Contains(page, []byte("warning")) {
		tr.Errorf("man: %v\n%s", err, page)
	}
	_, commands, _ := strings.Cut(output(tr, exec.Command(tr.path("usr/bin/runnel"), "--help")), "\n  agent ")
	commands, _, _ = strings.Cut("agent "+commands, "\n\n")
	for line := range strings.Lines(commands) {
		if name := strings.Fields(line)[0]; !bytes.Contains(page, []byte(" "+name)) {
			tr.Errorf("the manual lacks the command %s", name)
		}
	}
}

// checkUnits has systemd verify the units. It exits with 0 after most complaints, so any word from it is a failure.
func (tr tree) checkUnits() {
	must(tr, os.MkdirAll(tr.path("bin"), 0o755))
	must(tr, os.Symlink("../usr/bin/runnel", tr.path("bin/sh"))) // it asks only that the programs exist
	for _, target := range []string{"sysinit", "basic", "multi-user"} {
		writeFile(tr, tr.root, "usr/lib/systemd/system/"+target+".target", "[Unit]\n")
	}
	cmd := exec.Command("systemd-analyze", "verify", "--root", tr.root, "--man=no", "runnel.service", "td-agent.service")
	if said, err := cmd.CombinedOutput(); err != nil || len(said) > 0 {
		tr.Errorf("systemd-analyze verify: %v\n%s", err, said)
	}
}

func untar(t *testing.T, r io.Reader) map[string][]byte {
	files := map[string][]byte{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		files[header.Name], err = io.ReadAll(archive)
		must(t, err)
	}
}

func TestImage(t *testing.T) {
	file, err := os.Open(filepath.Join(pack(t, "image,rpm,archive", "1"), "runnel_"+plugin.Version+"_linux_"+runtime.GOARCH+".oci.tar"))
	must(t, err)
	defer file.Close()
	layout := untar(t, file)
	type descriptor struct{ Digest string }
	blob := func(d descriptor) []byte {
		content := layout["blobs/"+strings.Replace(d.Digest, ":", "/", 1)]
		if fmt.Sprintf("sha256:%x", sha256.Sum256(content)) != d.Digest {
			t.Fatalf("no blob has the digest %s", d.Digest)
		}
		return content
	}
	var index struct{ Manifests []descriptor }
	must(t, json.Unmarshal(layout["index.json"], &index))
	var manifest struct {
		Config descriptor
		Layers []descriptor
	}
	must(t, json.Unmarshal(blob(index.Manifests[0]), &manifest))
	if config := blob(manifest.Config); !bytes.Contains(config, []byte(`"Entrypoint":["/usr/bin/runnel"]`)) {
		t.Errorf("the image's configuration is %s", config)
	}
	layer, err := gzip.NewReader(bytes.NewReader(blob(manifest.Layers[0])))
	must(t, err)
	files := untar(t, layer)
	if n := bytes.Count(files["etc/ssl/certs/ca-certificates.crt"], []byte("BEGIN CERTIFICATE")); n < 100 {
		t.Errorf("the image trusts %d authorities", n)
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "runnel"), files["usr/bin/runnel"], 0o700))
	output(t, exec.Command(filepath.Join(dir, "runnel"), "--dry-run", "-c", writeFile(t, dir, "fluent.conf", string(files["etc/runnel/fluent.conf"]))))
}
