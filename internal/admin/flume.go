package admin

import (
	"encoding/json"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// ServeFlumeMetrics answers as Flume's JSON monitoring does, until stop is called.
func ServeFlumeMetrics(address string, status func() []plugin.Status) (stop func(), err error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	started, mux := time.Now(), http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json;charset=utf-8")
		_ = json.NewEncoder(w).Encode(flumeMetrics(status(), started)) // the client has gone if this fails
	})
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	server := serve(l, mux)
	return func() { server.Close() }, nil
}

// flumeMetrics describes each source, channel and sink. Flume writes every figure as a string.
func flumeMetrics(all []plugin.Status, started time.Time) map[string]map[string]string {
	components := map[string]map[string]string{}
	for _, s := range all {
		kind, name, _ := strings.Cut(s.ID, "-")
		counts, texts := map[string]int64{"StartTime": started.UnixMilli(), "StopTime": 0}, map[string]string{}
		switch {
		case kind == "source":
			counts["EventReceivedCount"], counts["EventAcceptedCount"] = s.Emitted+s.Dropped, s.Emitted-s.Failed
		case kind == "sink":
			counts["EventDrainAttemptCount"], counts["EventDrainSuccessCount"] = s.Received, s.Received
		case kind == "channel" && s.Buffer != nil:
			b := s.Buffer
			counts["ChannelSize"], counts["ChannelCapacity"] = b.Events, b.Capacity
			counts["EventPutAttemptCount"], counts["EventPutSuccessCount"] = s.Received, b.Events-b.Recovered+s.Delivered
			counts["EventTakeAttemptCount"], counts["EventTakeSuccessCount"] = s.Delivered+b.Retries, s.Delivered
			texts["ChannelFillPercentage"] = strconv.FormatFloat(100*float64(b.Events)/float64(max(b.Capacity, 1)), 'f', -1, 64)
			if !strings.Contains(texts["ChannelFillPercentage"], ".") {
				texts["ChannelFillPercentage"] += ".0"
			}
		default:
			continue
		}
		for key, n := range counts {
			texts[key] = strconv.FormatInt(n, 10)
		}
		texts["Type"] = strings.ToUpper(kind)
		components[texts["Type"]+"."+name] = texts
	}
	return components
}
