//go:build servers && linux

package servers

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// A kubeCluster is an API server with its etcd, and no nodes or controllers.
type kubeCluster struct {
	*process
	dir, adminToken string
	port, etcdPort  int
}

func kubeProgram(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(os.Getenv("RUNNEL_SERVERS"), "kubernetes/bin", name), args...)
	cmd.Env = []string{} // so that nothing leads to another cluster
	return cmd
}

func startKubernetes(t *testing.T) *kubeCluster {
	k := &kubeCluster{dir: t.TempDir(), adminToken: rand.Text(), port: freePort(t), etcdPort: freePort(t)}
	clients, peers := fmt.Sprint("http://127.0.0.1:", k.etcdPort), fmt.Sprint("http://127.0.0.1:", freePort(t))
	start(t, kubeProgram("etcd", "--data-dir", filepath.Join(k.dir, "etcd"), "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)).awaitPort(t, k.etcdPort)
	writeFile(t, k.dir, "tokens.csv", k.adminToken+",admin,admin,system:masters\n")
	k.start(t)
	return k
}

// start runs the API server, which makes its own certificate.
func (k *kubeCluster) start(t *testing.T) {
	key := filepath.Join(k.dir, "signing.key")
	if _, err := os.Stat(key); err != nil {
		output(t, exec.Command("openssl", "genrsa", "-out", key, "2048"))
	}
	k.process = start(t, kubeProgram("kube-apiserver", "--etcd-servers", fmt.Sprint("http://127.0.0.1:", k.etcdPort),
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--secure-port", fmt.Sprint(k.port),
		"--cert-dir", k.dir, "--token-auth-file", filepath.Join(k.dir, "tokens.csv"), "--authorization-mode", "RBAC",
		"--service-account-key-file", key, "--service-account-signing-key-file", key, "--service-account-issuer", "https://127.0.0.1",
		"--service-cluster-ip-range", "10.96.0.0/24"))
	k.await(t, func() error { return k.send(k.adminToken, http.MethodGet, "/readyz", "", "", nil) })
}

func (k *kubeCluster) caFile() string { return filepath.Join(k.dir, "apiserver.crt") }

// send makes a request, and decodes the answer into result unless that is nil. A warning counts as an error.
func (k *kubeCluster) send(token, method, path, contentType, body string, result any) error {
	trust, err := tlsconf.Client{CAFiles: []string{k.caFile()}}.Config()
	if err != nil {
		return err
	}
	req, err := http.NewRequest(method, fmt.Sprint("https://127.0.0.1:", k.port, path), strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {cmp.Or(contentType, "application/json")}}
	answer, err := (&http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}).Do(req)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	switch {
	case answer.StatusCode/100 != 2 || answer.Header.Get("Warning") != "":
		return fmt.Errorf("%s %s: %s %s %s", method, path, answer.Status, answer.Header.Get("Warning"), text)
	case err != nil || result == nil:
		return err
	}
	return json.Unmarshal(text, result)
}

// call is send for the administrator.
func (k *kubeCluster) call(t *testing.T, method, path, body string, result any) {
	t.Helper()
	contentType := ""
	if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	must(t, k.send(k.adminToken, method, path, contentType, body, result))
}

// apply does what kubectl apply --server-side does with one of our manifests. Unknown fields are refused.
func (k *kubeCluster) apply(t *testing.T, manifest string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../packaging/kubernetes", manifest))
	must(t, err)
	heading := regexp.MustCompile(`(?m)^apiVersion: (.+)\nkind: (.+)\nmetadata:\n  name: (.+)\n(?:  namespace: (.+))?`)
	for object := range strings.SplitSeq(string(text), "\n---\n") {
		m := heading.FindStringSubmatch(object)
		path := "/apis/" + m[1]
		if m[1] == "v1" {
			path = "/api/v1"
		}
		if m[4] != "" {
			path += "/namespaces/" + m[4]
		}
		path += "/" + strings.ToLower(m[2]) + "s/" + m[3] + "?fieldManager=test&fieldValidation=Strict"
		must(t, k.send(k.adminToken, http.MethodPatch, path, "application/apply-patch+yaml", object, nil))
	}
}

// tokenOf returns a token of runnel's service account.
func (k *kubeCluster) tokenOf(t *testing.T) string {
	var request struct{ Status struct{ Token string } }
	k.call(t, http.MethodPost, "/api/v1/namespaces/runnel/serviceaccounts/runnel/token", `{"spec":{}}`, &request)
	return request.Status.Token
}

const kubeNodeName = "node-1"

// A kubePod is a pod in the namespace shop, with one container named app.
type kubePod struct{ name, uid, containerID string }

// createPod does the parts of a controller, the scheduler and the kubelet.
func (k *kubeCluster) createPod(t *testing.T, name, node, release string) kubePod {
	var created struct{ Metadata struct{ UID string } }
	k.call(t, http.MethodPost, "/api/v1/namespaces/shop/pods", fmt.Sprintf(
		`{"metadata":{"name":%q,"labels":{"app":"shop","app.kubernetes.io/version":%q}},"spec":{"nodeName":%q,"containers":[{"name":"app","image":"shop:1"}]}}`,
		name, release, node), &created)
	p := kubePod{name, created.Metadata.UID, fmt.Sprintf("%x", sha256.Sum256([]byte(created.Metadata.UID)))}
	k.call(t, http.MethodPatch, "/api/v1/namespaces/shop/pods/"+name+"/status", fmt.Sprintf(
		`{"status":{"podIP":"10.244.0.7","containerStatuses":[{"name":"app","image":"shop:1","imageID":"sha256:1","containerID":"containerd://%s"}]}}`, p.containerID), nil)
	return p
}

func (k *kubeCluster) deletePod(t *testing.T, p kubePod) {
	k.call(t, http.MethodDelete, "/api/v1/namespaces/shop/pods/"+p.name+"?gracePeriodSeconds=0", "", nil)
}
