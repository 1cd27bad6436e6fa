// Package admin lets other programs steer a running collector: through a
// private socket in the state folder, and through Fluentd's HTTP RPC.
package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/runnel-log/runnel/internal/engine"
)

const socketName = "control.sock"

// atSocket calls use with the address of the socket in a folder.
func atSocket[T any](folder string, use func(address string) (T, error)) (none T, err error) {
	if runtime.GOOS != "linux" {
		return use(filepath.Join(folder, socketName))
	}
	// An address holds about a hundred bytes, which the folder's path may exceed.
	dir, err := os.Open(folder)
	if err != nil {
		return none, err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName))
}

func serve(l net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go server.Serve(l) //nolint:errcheck // it ends only when it is closed
	return server
}

// ServeControl answers on the socket in an engine's state folder, which only its owner can enter.
func ServeControl(e *engine.Engine) (stop func(), err error) {
	path := filepath.Join(e.StateFolder(), socketName)
	_ = os.Remove(path) // a crash leaves it behind; the engine's locks show that nobody listens there
	l, err := atSocket(e.StateFolder(), func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /dead-letters/{action}", func(w http.ResponseWriter, r *http.Request) {
		action := r.PathValue("action")
		if action != "replay" && action != "purge" {
			http.NotFound(w, r)
			return
		}
		result, err := e.Sweep(r.URL.Query()["plugin"], action == "replay")
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = json.NewEncoder(w).Encode(result) // the client has gone if this fails
	})
	mux.Handle("GET /tap", TapHandler(e))
	server := serve(l, mux)
	return func() {
		server.Close()
		_ = os.Remove(path)
	}, nil
}

// ErrNotRunning says that no collector listens in a state folder.
var ErrNotRunning = errors.New("no collector is running with this configuration")

// Sweep asks the collector in a state folder to replay or purge dead letters.
func Sweep(folder, action string, plugins []string) (result engine.Sweep, err error) {
	conn, err := atSocket(folder, func(address string) (net.Conn, error) { return net.Dial("unix", address) })
	if errors.Is(err, os.ErrPermission) {
		return result, err
	} else if err != nil {
		return result, ErrNotRunning
	}
	defer conn.Close()
	client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}}
	response, err := client.Post("http://runnel/dead-letters/"+action+"?"+url.Values{"plugin": plugins}.Encode(), "", nil)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(string(body)))
	}
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(body, &result)
}
