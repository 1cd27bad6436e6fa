package admin

import (
	"encoding/json"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/webserve"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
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
	return webserve.Public(l, mux), nil
}

// unmeasured are Flume's counters that nothing here corresponds to. They read 0, since scripts expect every key.
func unmeasured(kind string) []string {
	switch kind {
	case "SOURCE":
		return []string{"StopTime", "AppendReceivedCount", "AppendAcceptedCount", "OpenConnectionCount", "ChannelWriteFail", "GenericProcessingFail"}
	case "SINK":
		return []string{"StopTime", "BatchEmptyCount", "BatchUnderflowCount", "ConnectionCreatedCount", "ConnectionClosedCount", "ChannelReadFail"}
	}
	return []string{"StopTime"}
}

// flumeCounters are keyed by component, such as SINK.k1, and then by name.
type flumeCounters map[string]map[string]int64

func (all flumeCounters) of(kind, name string) map[string]int64 {
	key := kind + "." + name
	if all[key] == nil {
		all[key] = map[string]int64{}
	}
	return all[key]
}

// add takes in one plugin, whose @id says what it is in the agent.
func (all flumeCounters) add(s *plugin.Status) {
	switch role, name, _ := strings.Cut(s.ID, "-"); role {
	case "source":
		c := all.of("SOURCE", name)
		c["EventReceivedCount"], c["EventAcceptedCount"], c["EventReadFail"] = s.Emitted+s.Dropped, s.Emitted-s.Failed, s.Failed+s.Dropped
	case "selector":
		c := all.of("SOURCE", name)
		c["AppendBatchReceivedCount"], c["AppendBatchAcceptedCount"] = s.Batches, s.Batches
	case "sink":
		c := all.of("SINK", name)
		c["EventDrainAttemptCount"], c["EventDrainSuccessCount"] = s.Received, s.Received
	case "producer": // the half of a Kafka channel that sources put into
		c := all.of("CHANNEL", name)
		c["EventPutAttemptCount"], c["EventPutSuccessCount"] = s.Received, s.Delivered
	case "channel":
		c, b, taken := all.of("CHANNEL", name), s.Buffer, s.Delivered+s.Failed
		size := min(b.Events, b.Capacity) // the others are still their sources'
		if _, produced := c["EventPutAttemptCount"]; !produced {
			c["EventPutAttemptCount"], c["EventPutSuccessCount"] = s.Received, max(size-b.Recovered+taken, 0)
		}
		c["ChannelSize"], c["ChannelCapacity"] = size, b.Capacity
		c["EventTakeAttemptCount"], c["EventTakeSuccessCount"] = taken+b.Retries, taken
		for _, writes := range s.Plugin.(flume.Channel).SinkWrites() {
			c := all.of("SINK", writes.Sink)
			c["BatchCompleteCount"], c["EventWriteFail"], c["ConnectionFailedCount"] = writes.Done, writes.Failed, writes.Failed
		}
	}
}

// flumeMetrics describes each source, channel and sink. Flume writes every figure as a string.
func flumeMetrics(plugins []plugin.Status, started time.Time) map[string]map[string]string {
	all, components := flumeCounters{}, map[string]map[string]string{}
	for i := range plugins {
		all.add(&plugins[i])
	}
	for key, counters := range all {
		kind, _, _ := strings.Cut(key, ".")
		texts := map[string]string{"Type": kind, "StartTime": strconv.FormatInt(started.UnixMilli(), 10)}
		for _, name := range unmeasured(kind) {
			texts[name] = "0"
		}
		for name, n := range counters {
			texts[name] = strconv.FormatInt(n, 10)
		}
		if capacity := counters["ChannelCapacity"]; capacity > 0 {
			percent := strconv.FormatFloat(float64(counters["ChannelSize"])/float64(capacity)*100, 'f', -1, 64)
			if !strings.Contains(percent, ".") {
				percent += ".0"
			}
			texts["ChannelFillPercentage"] = percent
		}
		components[key] = texts
	}
	return components
}
