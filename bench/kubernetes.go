//go:build linux

package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
)

const (
	podCount = 200
	// metadataGoal is the most CPU that kubernetes_metadata may add, as a share of the same work without it.
	metadataGoal = 0.25
)

// timeMetadata runs containers-es on logs that are named as the kubelet names them, with and without kubernetes_metadata.
func timeMetadata(opt options) error {
	plain := workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == "containers-es" })]
	plain.name, plain.feed = "pods-es", namedFiles(podCount, containerLog)
	stamped := plain
	stamped.name = "pods-metadata-es"
	stamped.want = append(slices.Clone(plain.want), field(``, `"labels":{"app":"checkout",`), field(``, `"namespace_labels":{`))

	opt.collectors = slices.DeleteFunc(opt.collectors, func(c collector) bool { return c.name != "runnel" })
	if len(opt.collectors) == 0 {
		return fmt.Errorf("-kubernetes needs -runnel")
	}
	opt.collectors[0].env, opt.attach = []string{"K8S_NODE_NAME=node-1"}, serveAPI

	// Runs alternate, so that a change in the machine's load falls on both alike.
	extras := make([]float64, opt.runs)
	opt.runs = 1
	printHeading()
	for i := range extras {
		without, err := plain.time(opt)
		with, stampedErr := stamped.time(opt)
		err = cmp.Or(err, stampedErr)
		if err != nil {
			return err
		}
		extras[i] = with["runnel"].cpuNanos/without["runnel"].cpuNanos - 1
	}
	slices.Sort(extras)
	extra := extras[len(extras)/2]
	fmt.Printf("kubernetes_metadata adds %.0f%% (median of %d pairs; the goal is %.0f%%)\n", 100*extra, len(extras), 100*metadataGoal)
	if opt.goals && extra > metadataGoal {
		return fmt.Errorf("short of the goal")
	}
	return nil
}

func podName(n int) string { return fmt.Sprintf("checkout-7d4b9c6f58-%05d", n) }
func digest(of any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, of))) }

func uid(of any) string {
	d := digest(of)
	return strings.Join([]string{d[:8], d[8:12], d[12:16], d[16:20], d[20:32]}, "-")
}

func containerLog(n int) string { return podName(n) + "_shop_app-" + digest(n) + ".log" }

// serveAPI answers, at the rig's port, as the API server of a cluster in which nothing changes.
func serveAPI(r *rig) (stop func()) {
	pods := make([]string, podCount)
	for n := range pods {
		pods[n] = fmt.Sprintf(`{"metadata":{"name":%q,"namespace":"shop","uid":%q,
			"labels":{"app":"checkout","pod-template-hash":"7d4b9c6f58","version":"1.42.0"}},"spec":{"nodeName":"node-1"},
			"status":{"podIP":"10.244.1.%d","containerStatuses":[{"name":"app","image":"registry.example/checkout:1.42.0",
			"imageID":"registry.example/checkout@sha256:%s","containerID":"containerd://%s"}]}}`, podName(n), uid(podName(n)), n, digest("image"), digest(n))
	}
	items := map[string]string{
		"/api/v1/pods":       strings.Join(pods, ","),
		"/api/v1/namespaces": fmt.Sprintf(`{"metadata":{"name":"shop","uid":%q,"labels":{"kubernetes.io/metadata.name":"shop"}}}`, uid("shop")),
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch list, found := items[req.URL.Path]; {
		case !found:
			http.NotFound(w, req)
		case req.FormValue("watch") != "":
			_ = http.NewResponseController(w).Flush()
			<-req.Context().Done()
		default:
			fmt.Fprintf(w, `{"metadata":{"resourceVersion":"1"},"items":[%s]}`, list)
		}
	})}
	l, err := net.Listen("tcp", "127.0.0.1:"+r.port)
	check(err)
	go func() { _ = server.Serve(l) }()
	return func() { server.Close() }
}
