package syslog

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/server"
)

// MultiportConfig holds the parameters of multiport_syslogtcp.
type MultiportConfig struct {
	Common
	Stream
	Ports      flume.Names     `param:"ports,required" doc:"The ports to listen on, with blanks between them."`
	PortHeader *event.Key      `param:"portHeader" doc:"A header for the port that a message came to."`
	Charset    charset.Charset `param:"charset.default" doc:"The encoding of the messages, which their bodies keep. The default is UTF-8."`
	Charsets   []plugin.Pair   `param:"charset.port.*" doc:"The encoding for one port."`

	_ plugin.Unneeded `param:"batchSize" doc:"All that has arrived is passed on together."`
	_ plugin.Unneeded `param:"readBufferBytes" doc:"Buffers are shared among connections, and grow as needed."`
	_ plugin.Unneeded `param:"numProcessors" doc:"All cores are used."`
}

// listeners are the inputs of the ports.
type listeners []plugin.Input

// NewMultiport returns a multiport_syslogtcp source.
func NewMultiport(env plugin.Env, c MultiportConfig) (plugin.Input, error) {
	var errs []error
	encodings := map[string]charset.Charset{}
	for _, p := range c.Charsets {
		var encoding charset.Charset
		if err := encoding.UnmarshalText([]byte(p.Value)); err != nil {
			errs = append(errs, &plugin.ParamError{Param: "charset.port." + p.Name, Err: err})
		} else if !slices.Contains(c.Ports, p.Name) {
			env.Warn("charset.port."+p.Name, "has no effect, as ports does not list it")
		}
		encodings[p.Name] = encoding
	}
	var all listeners
	for _, name := range slices.Compact(slices.Sorted(slices.Values(c.Ports))) {
		port, err := strconv.ParseUint(name, 10, 16)
		if err != nil {
			errs = append(errs, plugin.Invalid("ports", "%q is not a port; put blanks between them", name))
			continue
		}
		encoding, own := encodings[name]
		if !own {
			encoding = c.Charset
		}
		d := newDecoder(c.Common, newScanner(encoding))
		if c.PortHeader != nil {
			d.constant = event.Record{{Key: *c.PortHeader, Value: event.String(strconv.FormatUint(port, 10))}}
		}
		in, err := c.listen(env, server.Address{Bind: c.Host, Port: int(port)}, d)
		all = append(all, in)
		errs = append(errs, err)
	}
	return &all, errors.Join(errs...)
}

func (l listeners) Open() error {
	for i, in := range l {
		if err := in.(plugin.Opener).Open(); err != nil {
			return errors.Join(err, l[:i].Close())
		}
	}
	return nil
}

func (l listeners) Run(ctx context.Context, out plugin.Emitter) {
	var running sync.WaitGroup
	for _, in := range l {
		running.Go(func() { in.Run(ctx, out) })
	}
	running.Wait()
}

func (l listeners) Close() (err error) {
	for _, in := range l {
		err = errors.Join(err, in.(io.Closer).Close())
	}
	return err
}

// ReadText implements [plugin.TextReader], for the first port.
func (l listeners) ReadText(b *event.Batch, text []byte, path string) {
	l[0].(plugin.TextReader).ReadText(b, text, path)
}
