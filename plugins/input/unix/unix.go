// Package unix is the input for the Forward protocol on a Unix socket.
package unix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/receiver"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("unix", "Receives events over the Forward protocol on a Unix socket.", New)
}

// Config holds the parameters.
type Config struct {
	Path string `param:"path" doc:"The socket's path. The default is $FLUENT_SOCKET, or else /var/run/fluent/fluent.sock."`
	Tag  string `param:"tag" doc:"A tag that replaces the sender's."`

	_ plugin.Unneeded `param:"backlog" doc:"The queue of new connections is as long as the system allows."`
}

const maxDecompressed = 256 << 20

type input struct {
	*server.Server
	env      plugin.Env
	path     string
	receiver receiver.Receiver
}

// New builds the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	in := &input{
		env:      env,
		path:     cmp.Or(c.Path, os.Getenv("FLUENT_SOCKET"), "/var/run/fluent/fluent.sock"),
		receiver: receiver.Receiver{Env: env, Rules: forward.Rules{Tag: c.Tag, Lenient: true}, MaxDecompressed: maxDecompressed},
	}
	var err error
	in.Server, err = server.New(env, server.Options{
		Endpoint:   server.Endpoint{Network: "unix", Address: in.path},
		MaxPending: in.receiver.MaxMessage(),
		Dialect:    "forward",
	})
	return in, err
}

func (in *input) Open() error {
	if err := safefile.MkdirAll(filepath.Dir(in.path), in.env.System().DirPermission); err != nil {
		return err
	}
	err := in.Server.Open()
	if errors.Is(err, syscall.EADDRINUSE) {
		if err = in.removeLeftover(); err == nil {
			err = in.Server.Open()
		}
	}
	if err != nil {
		return err
	}
	// Programs of any user can log to Fluentd's socket. Its folder is what restricts them.
	return os.Chmod(in.path, fs.ModePerm)
}

// removeLeftover clears the path, unless a running program listens there.
func (in *input) removeLeftover() error {
	if conn, err := net.Dial("unix", in.path); err == nil {
		conn.Close()
		return fmt.Errorf("another program listens on %s", in.path)
	}
	in.env.Log().Warn("removing what was left at the socket's path", "path", in.path)
	return os.Remove(in.path)
}

func (in *input) Run(ctx context.Context, out plugin.Emitter) {
	in.Serve(ctx, func(conn *server.Conn) error { return in.receiver.Receive(conn, out) })
}

// Tags implements [plugin.Tagger].
func (in *input) Tags() []string { return in.receiver.Tags() }
