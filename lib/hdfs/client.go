// Package hdfs is the part of an HDFS client that a log writer needs: it creates, appends to,
// syncs, recovers and renames files, over Hadoop's own protocols.
//
// It follows the active NameNode, logs in with Kerberos, protects the wire as the cluster demands,
// and writes around DataNodes that are dead but not yet declared so. It does not repair a pipeline that
// breaks: such a [File] is finished, and [Client.Reclaim] keeps all of it that was synced.
package hdfs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/lib/kerberos"
)

// Options configure a [Client].
type Options struct {
	NameNodes []string // host:port of each, of which one is active
	Site      Site
	// User is who to be without Kerberos. The default is $HADOOP_USER_NAME, or else this process's user.
	User      string
	ProxyUser string         // on whose behalf to act, if anyone's
	Kerberos  *kerberos.User // nil for none, unless the site demands it: then kinit's tickets serve
	Timeout   time.Duration  // for each exchange with a server
}

// A Client is a connection to one file system, made when first needed. It is safe for concurrent use.
type Client struct {
	Options
	name  string // that leases are held under
	id    [16]byte
	avoid shunned

	recoveries recoveries

	callMu sync.Mutex // one call at a time
	conn   *rpcConn
	active int // the index of the NameNode to try first
	calls  int32

	mu       sync.Mutex
	defaults message
	writing  int         // how many files are open
	renewal  *time.Timer // runs while any is
}

// New returns a client.
func New(o Options) *Client {
	if o.Kerberos == nil && strings.EqualFold(o.Site.Get("hadoop.security.authentication"), "kerberos") {
		o.Kerberos = new(kerberos.User)
	}
	o.User = cmp.Or(o.User, os.Getenv("HADOOP_USER_NAME"))
	if o.User == "" {
		o.User = strconv.Itoa(os.Getuid())
		if me, err := user.Current(); err == nil {
			o.User = me.Username
		}
	}
	c := &Client{Options: o, name: "DFSClient_runnel_" + rand.Text()}
	_, _ = rand.Read(c.id[:]) // it cannot fail
	return c
}

// Home returns the folder that relative paths start in.
func (c *Client) Home() string {
	name := c.User
	if c.Kerberos != nil && c.Kerberos.Principal != "" {
		name, _, _ = strings.Cut(strings.ReplaceAll(c.Kerberos.Principal, "@", "/"), "/")
	}
	return cmp.Or(c.Site.Get("dfs.user.home.dir.prefix"), "/user") + "/" + cmp.Or(c.ProxyUser, name)
}

// Close hangs up. Files must be closed or dropped first.
func (c *Client) Close() {
	c.callMu.Lock()
	defer c.callMu.Unlock()
	c.hangUp()
	c.Kerberos.Close()
}

// Size returns the length of a closed file. For an open one it may be too small.
func (c *Client) Size(ctx context.Context, path string) (int64, error) {
	answer, err := c.call(ctx, "getFileInfo", about(path))
	if err == nil && answer.get(1) == nil {
		err = &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	return answer.get(1).int(3), err
}

// IsEmpty reports whether nothing was ever written to a file, open or closed.
func (c *Client) IsEmpty(ctx context.Context, path string) (bool, error) {
	blocks, err := c.locate(ctx, path, 0, 1)
	return err == nil && blocks.get(2) == nil && blocks.get(4) == nil, err
}

func (c *Client) locate(ctx context.Context, path string, offset, length int64) (message, error) {
	answer, err := c.call(ctx, "getBlockLocations", about(path).withInt(2, offset).withInt(3, length))
	return answer.get(1), err
}

// Rename gives a file a name that is free.
func (c *Client) Rename(ctx context.Context, from, to string) error {
	_, err := c.call(ctx, "rename2", about(from).withText(2, to).withBool(3, false))
	return err
}

// Remove deletes a file, if it exists.
func (c *Client) Remove(ctx context.Context, path string) error {
	_, err := c.call(ctx, "delete", about(path).withBool(2, false))
	return err
}

// serverDefaults returns the cluster's FsServerDefaultsProto.
func (c *Client) serverDefaults(ctx context.Context) (message, error) {
	c.mu.Lock()
	defaults := c.defaults
	c.mu.Unlock()
	if defaults != nil {
		return defaults, nil
	}
	answer, err := c.call(ctx, "getServerDefaults", nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.defaults = answer.get(1)
	return c.defaults, err
}

// keepAlive is well within the minute after which a NameNode lets others take a lease, and a DataNode hangs up.
const keepAlive = 15 * time.Second

// countOpen notes a file opened (1) or closed (-1).
func (c *Client) countOpen(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing += change
	if c.writing > 0 && c.renewal == nil {
		c.renewal = time.AfterFunc(keepAlive, c.renewLease)
	}
}

func (c *Client) renewLease() {
	c.mu.Lock()
	c.renewal = nil
	idle := c.writing == 0
	c.mu.Unlock()
	if !idle {
		_, _ = c.call(context.Background(), "renewLease", about(c.name)) // a lost lease shows at the file's next call
		c.countOpen(0)
	}
}

// errNotYet tells persist to try again.
var errNotYet = errors.New("the DataNodes have not reported the file's last block in time")

// persist repeats a call that the NameNode cannot grant until DataNodes have reported to it.
func (c *Client) persist(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(c.Timeout)
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		e, refused := errors.AsType[*Exception](err)
		if early := errors.Is(err, errNotYet) || refused && e.Class == "NotReplicatedYetException"; !early || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
