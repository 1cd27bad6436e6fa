//go:build servers && linux

package servers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestKubernetes(t *testing.T) {
	k := startKubernetes(t)
	for _, manifest := range []string{"common.yaml", "elasticsearch.yaml", "kafka.yaml"} {
		k.apply(t, manifest)
	}
	k.call(t, http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"shop","labels":{"team":"sales"}}}`, nil)
	k.call(t, http.MethodPost, "/api/v1/namespaces/shop/serviceaccounts", `{"metadata":{"name":"default"}}`, nil)

	t.Run("Privileges", k.testPrivileges)
	t.Run("Kafka", k.testKafka)
	t.Run("OpenSearch", k.testOpenSearch)
}

func (k *kubeCluster) testPrivileges(t *testing.T) {
	token := k.tokenOf(t)
	eventually(t, func() error { return k.send(token, http.MethodGet, "/api/v1/pods", "", "", nil) })
	for _, request := range []string{
		"GET /api/v1/secrets", "GET /api/v1/namespaces/runnel/configmaps", "GET /api/v1/nodes", "GET /api/v1/namespaces/shop/pods/a/log",
		"POST /api/v1/namespaces/shop/pods", "DELETE /api/v1/namespaces/shop",
	} {
		method, path, _ := strings.Cut(request, " ")
		if err := k.send(token, method, path, "", "{}", nil); err == nil || !strings.Contains(err.Error(), "403") {
			t.Errorf("%s is not forbidden: %v", request, err)
		}
	}
}

func (k *kubeCluster) testKafka(t *testing.T) {
	broker := startKafka(t)
	broker.createTopic(t, "logs", 1)
	n := k.schedule(t, "runnel-kafka", "KAFKA_BROKERS="+broker.address, "KAFKA_TOPIC=logs")
	pod := k.createPod(t, "cart", kubeNodeName, "1")
	defer k.deletePod(t, pod)
	n.print(t, pod, "P to ", "F Kafka")
	n.start(t)
	var got struct {
		Message, Stream, Time string
		Kubernetes            struct{ Labels map[string]string }
	}
	value := broker.read(t, "logs", 1)[0].Value
	must(t, json.Unmarshal(value, &got))
	if got.Message != "to Kafka" || got.Stream != "stdout" || got.Time == "" || got.Kubernetes.Labels["app.kubernetes.io/version"] != "1" {
		t.Errorf("got %s", value)
	}
}

// An expectedLog holds the metadata that each message must arrive with, once.
type expectedLog map[string]map[string]any

func (k *kubeCluster) metadataOf(t *testing.T, p kubePod, release string) map[string]any {
	var namespace struct{ Metadata struct{ UID string } }
	k.call(t, http.MethodGet, "/api/v1/namespaces/shop", "", &namespace)
	return map[string]any{
		"container_name": "app", "namespace_name": "shop", "pod_name": p.name, "container_image": "shop:1", "container_image_id": "sha256:1",
		"pod_id": p.uid, "pod_ip": "10.244.0.7", "host": kubeNodeName, "labels": map[string]any{"app": "shop", "app_kubernetes_io/version": release},
		"namespace_id": namespace.Metadata.UID, "namespace_labels": map[string]any{"kubernetes_io/metadata_name": "shop", "team": "sales"},
	}
}

// await waits for all that is expected so far, and checks that there is nothing else.
func (want expectedLog) await(t *testing.T, s *openSearch) {
	t.Helper()
	seen := map[string]bool{}
	for _, d := range s.awaitDocuments(t, "kubernetes-*", len(want)) {
		message := d.Source["message"].(string)
		got, _ := d.Source["kubernetes"].(map[string]any)
		if metadata, expected := want[message]; !expected || seen[message] || !reflect.DeepEqual(got, metadata) {
			t.Fatalf("%.200q (expected: %t, again: %t) has\n%v, not\n%v", message, expected, seen[message], got, metadata)
		}
		seen[message] = true
	}
}

func (k *kubeCluster) testOpenSearch(t *testing.T) {
	s, want := sharedOpenSearch(t, 2), expectedLog{}
	n := k.schedule(t, "runnel-elasticsearch", fmt.Sprint("ELASTICSEARCH_URLS=http://127.0.0.1:", s.port))
	printNumbered := func(p kubePod, metadata map[string]any, step string) {
		for i := range 100 {
			message := fmt.Sprint(step, " ", i)
			n.print(t, p, "F "+message)
			want[message] = metadata
		}
	}
	awaitPods := func(count int) {
		n.awaitPage(t, "/metrics", fmt.Sprintf(`pod_cache_size{.*} %d\.0\n`, count))
	}

	web := k.createPod(t, "web-0", kubeNodeName, "1")
	webData := k.metadataOf(t, web, "1")
	k.createPod(t, "elsewhere", "node-2", "1")
	printNumbered(web, webData, "before the start")
	n.start(t)
	writeJournal(t, filepath.Join(n.root, "var/log/journal/system.journal"), nil,
		exported(1, "_SYSTEMD_UNIT=cron.service", "MESSAGE=not wanted")+exported(2, "_SYSTEMD_UNIT=kubelet.service", "MESSAGE=from the kubelet"))
	want["from the kubelet"] = nil
	want.await(t, s)
	awaitPods(1) // the other node's is not watched

	t.Log("a line is cut in two by a rotation")
	half := strings.Repeat("x", 16<<10)
	n.print(t, web, "P "+half)
	n.rotate(t, web)
	n.print(t, web, "F and the rest")
	want[half+"and the rest"] = webData
	printNumbered(web, webData, "after the rotation")

	t.Log("pods are deleted before their lines are read, and one's name is taken again")
	job := k.createPod(t, "job", kubeNodeName, "2")
	k.deletePod(t, job)
	k.deletePod(t, web)
	successor := k.createPod(t, "web-0", kubeNodeName, "3")
	k.createPod(t, "marker", kubeNodeName, "1")
	awaitPods(3)
	jobData, successorData := k.metadataOf(t, job, "2"), k.metadataOf(t, successor, "3")
	printNumbered(job, jobData, "of a deleted pod")
	printNumbered(web, webData, "of a replaced pod")
	printNumbered(successor, successorData, "of its successor")
	must(t, os.Remove(n.linkOf(web)))
	must(t, os.RemoveAll(filepath.Dir(n.logOf(web))))
	want.await(t, s)
	if log := n.log(); strings.Contains(log, "[warn]") || strings.Contains(log, "[error]") {
		t.Errorf("runnel complains:\n%s", log)
	}

	t.Log("the API server is down, and runnel restarts meanwhile")
	k.kill()
	printNumbered(successor, successorData, "in the outage")
	n.stop(t)
	printNumbered(job, jobData, "while stopped")
	n.start(t)
	printNumbered(kubePod{"unheard", "uid", strings.Repeat("0", 64)}, map[string]any{
		"container_name": "app", "namespace_name": "shop", "pod_name": "unheard",
		"namespace_id": webData["namespace_id"], "namespace_labels": webData["namespace_labels"],
	}, "of an unknown pod")
	want.await(t, s)

	t.Log("the API server is back")
	k.start(t)
	late := k.createPod(t, "late", kubeNodeName, "4")
	k.createPod(t, "second-marker", kubeNodeName, "1")
	awaitPods(6)
	printNumbered(late, k.metadataOf(t, late, "4"), "after the outage")
	want.await(t, s)
}
