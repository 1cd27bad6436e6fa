package kubernetesmetadata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/runnel-log/runnel/plugin/httpclient"
)

const longestPause = 30 * time.Second

// errExpired says that the server no longer has the changes since a version.
var errExpired = errors.New("the resource version has expired")

// follow keeps the cache up to date until ctx ends. After a break it resumes where it
// was, if the server allows, and so learns even of pods that came and went meanwhile.
func (r *resource) follow(ctx context.Context, firstPause time.Duration, backoff int) {
	r.mu.Lock()
	listing := r.listing
	r.mu.Unlock()
	version, pause := "", firstPause
	for {
		var err error
		if version == "" {
			version, err = r.list(ctx)
		}
		if listing != nil {
			close(listing.done)
			listing = nil
		}
		if err == nil {
			began, before := time.Now(), version
			err = r.watch(ctx, &version)
			if wasHealthy := version != before || time.Since(began) > longestPause; wasHealthy {
				pause = firstPause
			}
		}
		if errors.Is(err, errExpired) {
			version = ""
		} else if err != nil && ctx.Err() == nil {
			r.recordWatch(err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause/2 + rand.N(pause/2)): // so that the nodes of a cluster do not all come at once
		}
		pause = min(pause*time.Duration(backoff), max(longestPause, firstPause))
	}
}

// recordWatch notes that a watch has begun or failed. A failure does not say that the server is down: lookups may still be allowed.
func (r *resource) recordWatch(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(err)
	r.down = r.down && err != nil
}

func (r *resource) query(version string) url.Values {
	query := url.Values{"resourceVersion": {version}}
	if r.node != "" {
		query.Set("fieldSelector", "spec.nodeName="+r.node)
	}
	return query
}

func (r *resource) take(o *object) { r.offer(o, time.Now(), r.node != "") }

func (r *resource) takeNext(d *decoder) error {
	o := new(object)
	if err := d.next(o); err != nil {
		return err
	}
	r.take(o)
	return nil
}

// list takes in all objects, one at a time, and returns the version that they are at.
func (r *resource) list(ctx context.Context) (version string, err error) {
	const fromServersCache = "0"
	var list object
	err = r.api.request(ctx, r.api.lasting, r.kind, r.query(fromServersCache), func(d *decoder) error {
		return d.within('{', func() error {
			switch key, err := d.Token(); key {
			case nil:
				return err
			case "metadata":
				return d.next(&list.Metadata)
			case "items":
				return d.within('[', func() error { return r.takeNext(d) })
			}
			return d.next(new(json.RawMessage))
		})
	})
	if err != nil {
		return "", err
	}
	return list.Metadata.ResourceVersion, nil
}

// A notice is one change that a watch reports.
type notice struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

// watch takes in the changes after a version, which it advances, until the server ends the answer.
func (r *resource) watch(ctx context.Context, version *string) error {
	query := r.query(*version)
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("timeoutSeconds", strconv.Itoa(int(watchLife.Seconds())))
	err := r.api.request(ctx, r.api.lasting, r.kind, query, func(d *decoder) error {
		r.recordWatch(nil)
		return r.takeNotices(d, version)
	})
	if isExpiry(httpclient.Status(err)) {
		return errExpired
	}
	return err
}

func (r *resource) takeNotices(d *decoder, version *string) error {
	for {
		var n notice
		switch err := d.next(&n); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case n.Type == "ERROR":
			return n.failure()
		}
		o := new(object)
		if err := json.Unmarshal(n.Object, o); err != nil {
			*version = "" // resuming would meet it again
			return err
		}
		*version = o.Metadata.ResourceVersion
		if n.Type != "BOOKMARK" {
			r.take(o)
		}
	}
}

func (n *notice) failure() error {
	var status struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	if err := json.Unmarshal(n.Object, &status); err != nil {
		return err
	}
	if isExpiry(status.Code) {
		return errExpired
	}
	return fmt.Errorf("status %d: %s", status.Code, status.Message)
}

// isExpiry takes a timeout for one too: it says that a version lies in the server's future, as after a restore from backup.
func isExpiry(status int) bool {
	return status == http.StatusGone || status == http.StatusGatewayTimeout
}
