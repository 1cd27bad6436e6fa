//go:build servers && linux

package servers

import (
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
	"time"
)

// A kubeNode runs the pod of one of our DaemonSets as a plain process. A folder stands for the container's root.
type kubeNode struct {
	*process
	root        string
	args, env   []string
	probes      []string
	metricsPort int
}

// podTemplate is as much of one as a kubeNode heeds.
type podTemplate struct {
	Spec struct {
		Containers []struct {
			Args []string
			Env  []struct {
				Name, Value string
				ValueFrom   struct{ FieldRef struct{ FieldPath string } }
			}
			VolumeMounts                                []struct{ Name, MountPath string }
			StartupProbe, LivenessProbe, ReadinessProbe struct{ HTTPGet struct{ Path string } }
		}
		Volumes []struct {
			Name      string
			Projected struct {
				Sources []struct{ ConfigMap struct{ Name string } }
			}
		}
	}
}

// schedule prepares a node from what the API server has stored. Settings are variables that the user sets, as NAME=value.
func (k *kubeCluster) schedule(t *testing.T, daemonSet string, settings ...string) *kubeNode {
	var stored struct {
		Spec struct{ Template json.RawMessage }
	}
	k.call(t, http.MethodGet, "/apis/apps/v1/namespaces/runnel/daemonsets/"+daemonSet, "", &stored)
	var template podTemplate
	must(t, json.Unmarshal(stored.Spec.Template, &template))
	pod := strings.Replace(string(stored.Spec.Template), `"metadata":{`, `"metadata":{"name":"admitted",`, 1)
	k.call(t, http.MethodPost, "/api/v1/namespaces/runnel/pods?dryRun=All", pod, nil)

	n, container := &kubeNode{root: t.TempDir(), metricsPort: freePort(t)}, template.Spec.Containers[0]
	account, mounts := n.mkdir(t, "serviceaccount"), map[string]string{}
	writeFile(t, account, "token", k.tokenOf(t))
	must(t, os.Symlink(k.caFile(), filepath.Join(account, "ca.crt")))
	moves := []string{":24231", fmt.Sprint("127.0.0.1:", n.metricsPort), "@type kubernetes_metadata\n", "@type kubernetes_metadata\nsecret_dir " + account + "\n"}
	for _, mount := range container.VolumeMounts {
		mounts[mount.Name] = n.mkdir(t, mount.MountPath)
		moves = append(moves, mount.MountPath, mounts[mount.Name])
	}
	rooted := strings.NewReplacer(moves...).Replace
	for _, volume := range template.Spec.Volumes {
		for _, source := range volume.Projected.Sources {
			var configMap struct{ Data map[string]string }
			k.call(t, http.MethodGet, "/api/v1/namespaces/runnel/configmaps/"+source.ConfigMap.Name, "", &configMap)
			for name, text := range configMap.Data {
				writeFile(t, mounts[volume.Name], name, rooted(text))
			}
		}
	}
	for _, arg := range container.Args {
		n.args = append(n.args, rooted(arg))
	}
	n.env = []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", fmt.Sprint("KUBERNETES_SERVICE_PORT=", k.port)}
	for _, variable := range container.Env {
		if variable.ValueFrom.FieldRef.FieldPath == "spec.nodeName" {
			variable.Value = kubeNodeName
		}
		if strings.HasPrefix(variable.Value, "/") || variable.Value == kubeNodeName { // the others name the user's servers
			n.env = append(n.env, variable.Name+"="+rooted(variable.Value))
		}
	}
	n.env = append(n.env, settings...)
	n.probes = []string{container.StartupProbe.HTTPGet.Path, container.LivenessProbe.HTTPGet.Path, container.ReadinessProbe.HTTPGet.Path}
	n.mkdir(t, "var/log/containers")
	n.mkdir(t, "var/log/journal")
	return n
}

func (n *kubeNode) mkdir(t *testing.T, path string) string {
	path = filepath.Join(n.root, path)
	must(t, os.MkdirAll(path, 0o755))
	return path
}

// start returns once the pod's probes pass.
func (n *kubeNode) start(t *testing.T) {
	binary, err := buildRunnel()
	must(t, err)
	cmd := exec.Command(binary, n.args...)
	cmd.Dir, cmd.Env = n.root, n.env
	n.process = start(t, cmd)
	for _, probe := range n.probes {
		n.awaitPage(t, probe, "ok")
	}
	n.await(t, func() error { return checkMatch(n.log(), "is now running") })
}

func checkMatch(text, pattern string) error {
	if !regexp.MustCompile(pattern).MatchString(text) {
		return fmt.Errorf("no %q in %s", pattern, text)
	}
	return nil
}

// awaitPage waits until a page of the pod's is served and matches a pattern.
func (n *kubeNode) awaitPage(t *testing.T, path, pattern string) {
	t.Helper()
	n.await(t, func() error {
		answer, err := http.Get(fmt.Sprint("http://127.0.0.1:", n.metricsPort, path))
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		text, _ := io.ReadAll(answer.Body)
		if answer.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s %s", path, answer.Status, text)
		}
		return checkMatch(string(text), pattern)
	})
}

func (n *kubeNode) logOf(p kubePod) string {
	return filepath.Join(n.root, "var/log/pods", "shop_"+p.name+"_"+p.uid, "app/0.log")
}

func (n *kubeNode) linkOf(p kubePod) string {
	return filepath.Join(n.root, "var/log/containers", p.name+"_shop_app-"+p.containerID+".log")
}

// print appends to a container's log, as its runtime would. Each line starts with F or P and a blank.
func (n *kubeNode) print(t *testing.T, p kubePod, lines ...string) {
	must(t, os.MkdirAll(filepath.Dir(n.logOf(p)), 0o755))
	f, err := os.OpenFile(n.logOf(p), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	must(t, err)
	defer f.Close()
	for _, line := range lines {
		_, err := fmt.Fprintln(f, time.Now().UTC().Format("2006-01-02T15:04:05.000000000Z07:00"), "stdout", line)
		must(t, err)
	}
	if err := os.Symlink(n.logOf(p), n.linkOf(p)); !os.IsExist(err) {
		must(t, err)
	}
}

// rotate does what the kubelet does to a log that has grown too large.
func (n *kubeNode) rotate(t *testing.T, p kubePod) {
	must(t, os.Rename(n.logOf(p), n.logOf(p)+time.Now().Format(".20060102-150405.000000")))
}
