package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	loggedEvent = regexp.MustCompile(`(?ms)Event: \{ headers:.*? \}$\n`)
	sourcePorts = regexp.MustCompile(`(?m)\.sources\.\w+\.ports?\W+([\d ]+)`)
	epochMillis = regexp.MustCompile(`\d{13}`)
)

// isRealFlume reports whether a collector is the launcher of Apache Flume, as when recording.
func isRealFlume(collector string) bool { return filepath.Base(collector) == "flume-ng" }

// agent starts the agent a1 of agent.conf, unless args name another, with its counters on a port of their own.
func (r *run) agent(args []string) error {
	r.vars["METRICS"] = r.reservePort()
	if !slices.Contains(args, "-n") {
		args = append(args, "-n", "a1", "-f", "agent.conf")
	}
	args = append([]string{
		"agent", "-Duser.home=" + r.dir,
		"-Dflume.monitoring.type=http", "-Dflume.monitoring.bind=127.0.0.1", "-Dflume.monitoring.port=" + r.vars["METRICS"],
	}, args...)
	if !isRealFlume(r.collector) {
		return r.start(args)
	}
	r.ports[len(r.ports)-1].Close() // Flume takes this port on every address
	for _, name := range []string{"RUNNEL_SERVERS", "FLUME_CLASSPATH"} {
		r.vars[name] = os.Getenv(name)
	}
	if _, err := r.launch(args); err != nil {
		return err
	}
	// No line of Flume's log says that all is running.
	ports := []string{r.vars["METRICS"]}
	for _, m := range sourcePorts.FindAllStringSubmatch(r.expand(r.c.files["agent.conf"]), -1) {
		ports = append(ports, strings.Fields(m[1])...)
	}
	return r.until(func() bool { return !slices.ContainsFunc(ports, isUnbound) })
}

func isUnbound(port string) bool {
	number, _ := strconv.Atoi(port)
	tcp, _ := os.ReadFile("/proc/net/tcp")
	udp, _ := os.ReadFile("/proc/net/udp")
	return !regexp.MustCompile(fmt.Sprintf(`(0100007F|00000000):%04X 00000000:0000`, number)).Match(append(tcp, udp...))
}

// metrics returns the agent's counters by component, or nil if it does not answer.
func (r *run) metrics() (components map[string]map[string]string) {
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	if resp, err := client.Get("http://127.0.0.1:" + r.vars["METRICS"] + "/metrics"); err == nil {
		defer resp.Body.Close()
		_ = json.NewDecoder(resp.Body).Decode(&components) // the caller asks again
	}
	return components
}

// awaitCounter returns a step that waits until a counter, summed over the components, has reached a number.
func awaitCounter(name string) func(r *run, args []string) error {
	return func(r *run, args []string) error {
		return r.awaitCount(args[0], func() (sum int) {
			for _, counters := range r.metrics() {
				n, _ := strconv.Atoi(counters[name])
				sum += n
			}
			return sum
		})
	}
}

// counters records some counters of one component.
func (r *run) counters(args []string) error {
	counters := r.metrics()[args[0]]
	for _, name := range args[1:] {
		value, ok := counters[name]
		if !ok {
			return fmt.Errorf("there is no counter %s", name)
		}
		fmt.Fprintf(&r.steps, "%s %s: %s\n", args[0], name, value)
	}
	return nil
}

// A mask replaces text that differs from run to run, or from host to host.
type mask struct {
	pattern *regexp.Regexp
	word    string
}

func (r *run) mask(args []string) error {
	pattern, err := regexp.Compile(args[0])
	r.masks = append(r.masks, mask{pattern, args[1]})
	return err
}

func (r *run) isAgent() bool { return r.vars["METRICS"] != "" }

// applyMasks also replaces the present time in milliseconds, which Flume puts in headers and names.
func (r *run) applyMasks(text string) string {
	for _, m := range r.masks {
		text = m.pattern.ReplaceAllString(text, m.word)
	}
	return epochMillis.ReplaceAllStringFunc(text, func(digits string) string {
		if millis, _ := strconv.ParseInt(digits, 10, 64); r.isAgent() && time.Since(time.UnixMilli(millis)).Abs() < 10*time.Minute {
			return "@MILLIS@"
		}
		return digits
	})
}

// steadyFiles masks an agent's file names, and numbers those that are then alike.
// It leaves out the checksum files of Hadoop's local file system.
func (r *run) steadyFiles(files map[string]string) map[string]string {
	steady, seen := map[string]string{}, map[string]int{}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		name := r.applyMasks(path)
		seen[name]++
		if seen[name] > 1 {
			name += fmt.Sprint("#", seen[name])
		}
		if !strings.HasSuffix(path, ".crc") {
			steady[name] = maskSyncMarker([]byte(files[path]))
		}
	}
	return steady
}

// maskSyncMarker replaces the random bytes that part the blocks of a SequenceFile or an Avro container, and also end it.
func maskSyncMarker(data []byte) string {
	const size = 16
	if len(data) > size && (bytes.HasPrefix(data, []byte("SEQ\x06")) || bytes.HasPrefix(data, []byte("Obj\x01"))) {
		data = bytes.ReplaceAll(data, data[len(data)-size:], []byte("@SYNC@"))
	}
	return string(data)
}
