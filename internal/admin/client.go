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
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/internal/engine"
)

// ErrNotRunning is wrapped by the error for a collector that is not there.
var ErrNotRunning = errors.New("no runnel is running")

// answerTime is how long a collector may take over a question about itself.
const answerTime = 10 * time.Second

// A Collector is the way to a runnel that is running, or may be.
type Collector struct {
	Identity // if it came from [Running]
	socket   socket
}

// InStateFolder returns the collector that uses a configuration's part of the state folder.
func InStateFolder(folder string) Collector { return Collector{socket: socket{folder, controlSocket}} }

// Running lists the collectors that this user may reach, oldest first, and the folders of other users, where more may be.
func Running(ctx context.Context) (found []Collector, closed []string, err error) {
	sockets, closed := runtimeSockets()
	for _, s := range sockets {
		c := Collector{socket: s}
		switch failure := c.ask(ctx, http.MethodGet, "/identity", &c.Identity); {
		case failure == nil:
			found = append(found, c)
		case errors.Is(failure, errStale):
			s.remove()
		case !errors.Is(failure, ErrNotRunning):
			err = errors.Join(err, fmt.Errorf("the collector at %s/%s does not answer: %w", s.folder, s.name, failure))
		}
	}
	slices.SortFunc(found, func(a, b Collector) int { return a.Started.Compare(b.Started) })
	return found, closed, err
}

var (
	errAbsent = fmt.Errorf("%w with this configuration", ErrNotRunning)
	errStale  = fmt.Errorf("%w", errAbsent) // it has crashed, and left its socket
)

// RoundTrip sends a request to the collector, whatever host it names.
func (c Collector) RoundTrip(r *http.Request) (*http.Response, error) {
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		switch conn, err := c.socket.dial(); {
		case errors.Is(err, os.ErrPermission):
			return nil, fmt.Errorf("only root and the collector's own user may open %s; try sudo", c.socket.folder)
		case errors.Is(err, syscall.ECONNREFUSED):
			return nil, errStale
		case err != nil:
			return nil, errAbsent
		default:
			return conn, nil
		}
	}}
	return transport.RoundTrip(r)
}

// Open sends a request, and returns the body of the answer. A refusal is an error with the collector's words.
func (c Collector) Open(ctx context.Context, method, path string, query url.Values) (io.ReadCloser, error) {
	return c.send(ctx, method, path, query, nil)
}

func (c Collector) send(ctx context.Context, method, path string, query url.Values, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://runnel"+path+"?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	response, err := c.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	words, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	return nil, errors.Join(errors.New(strings.TrimSpace(string(words))), err)
}

func (c Collector) call(ctx context.Context, method, path string, query url.Values, result any) error {
	body, err := c.Open(ctx, method, path, query)
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(body).Decode(result)
}

func (c Collector) ask(ctx context.Context, method, path string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	return c.call(ctx, method, path, nil, result)
}

// Answers reports whether the collector is there, and may be reached.
func (c Collector) Answers(ctx context.Context) bool {
	return c.ask(ctx, http.MethodGet, "/identity", new(Identity)) == nil
}

// Report returns the collector's figures. Its rates are zero: see [Report.RatesSince].
func (c Collector) Report(ctx context.Context) (r Report, err error) {
	err = c.ask(ctx, http.MethodGet, "/status", &r)
	return r, err
}

// Flush makes every buffer write what it holds, without waiting for that.
func (c Collector) Flush(ctx context.Context) error {
	return c.ask(ctx, http.MethodPost, "/flush", new(struct{}))
}

// FirstReport is Report, after the outputs that have yet to write have looked for their servers.
func (c Collector) FirstReport(ctx context.Context) (Report, error) {
	if err := c.ask(ctx, http.MethodPost, "/probe", new(struct{})); err != nil {
		return Report{}, err
	}
	return c.Report(ctx)
}

// Sweep has the collector replay or purge dead letters.
func (c Collector) Sweep(action string, plugins []string) (result engine.Sweep, err error) {
	err = c.call(context.Background(), http.MethodPost, "/dead-letters/"+action, url.Values{"plugin": plugins}, &result)
	return result, err
}
