package admin

import (
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"os"
	"syscall"

	"github.com/runnel-log/runnel/lib/webserve"
)

// An RPC is Fluentd's HTTP RPC. Each call does what a signal does.
type RPC struct {
	Signals chan<- os.Signal
	Dump    func() string // the configuration, with secrets masked
	GetDump bool
	Log     *slog.Logger
}

// Serve answers at endpoint, a host and port, until stop is called.
func (rpc RPC) Serve(endpoint string) (stop func(), err error) {
	l, err := net.Listen("tcp", endpoint)
	if err != nil {
		return nil, err
	}
	if address, ok := l.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
		rpc.Log.Warn("whoever can reach rpc_endpoint can stop this collector, since the RPC has no authentication; bind it to 127.0.0.1", "endpoint", endpoint)
	}
	mux := http.NewServeMux()
	handle := func(name string, do func(answer map[string]any)) {
		mux.HandleFunc("/api/"+name, func(w http.ResponseWriter, _ *http.Request) {
			answer := map[string]any{"ok": true}
			do(answer)
			w.Header().Set("Content-Type", "application/json")
			text, _ := json.Marshal(answer)
			_, _ = w.Write(text) // the client has gone if this fails
		})
	}
	for name, signals := range map[string][]os.Signal{
		"processes.interruptWorkers":           {syscall.SIGINT},
		"processes.killWorkers":                {syscall.SIGTERM},
		"processes.flushBuffersAndKillWorkers": {syscall.SIGUSR1, syscall.SIGTERM},
		"processes.zeroDowntimeRestart":        {syscall.SIGUSR2},
		"plugins.flushBuffers":                 {syscall.SIGUSR1},
		"config.reload":                        {syscall.SIGHUP},
		"config.gracefulReload":                {syscall.SIGUSR2},
	} {
		handle(name, func(map[string]any) {
			for _, signal := range signals {
				rpc.Signals <- signal
			}
		})
	}
	handle("config.dump", func(map[string]any) { rpc.Log.Info("using configuration file: " + rpc.Dump()) })
	if rpc.GetDump {
		handle("config.getDump", func(answer map[string]any) { answer["conf"] = rpc.Dump() })
	}
	return webserve.Public(l, mux), nil
}
