package hdfs

import (
	"context"
	"path"
	"time"

	"github.com/runnel-log/runnel/lib/hdfs"
	"github.com/runnel-log/runnel/lib/kerberos"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume/escape"
)

func init() {
	plugin.RegisterBufferedOutput("hdfs", "Writes events to files in HDFS over Hadoop's own protocols, and names and formats them as webhdfs does. A chunk counts as delivered once every replica has synced it.", New)
}

// Config holds the parameters of the hdfs output.
type Config struct {
	Path    string `param:"path,required" doc:"The file, with placeholders: under hdfs://host:port or hdfs://nameservice, or else in Hadoop's default file system."`
	ConfDir string `param:"conf_dir" doc:"Where to look for core-site.xml and hdfs-site.xml before HADOOP_CONF_DIR, HADOOP_HOME and /etc/hadoop/conf."`

	User      string        `param:"username" doc:"Who to be without Kerberos. The default is HADOOP_USER_NAME, or else this process's user."`
	ProxyUser string        `param:"proxy_user" doc:"The user on whose behalf files are written."`
	Keytab    string        `param:"kerberos_keytab" doc:"The keys to log in with. Without them, kinit's tickets serve if the site files demand Kerberos."`
	Principal string        `param:"kerberos_principal" doc:"Who to log in as. _HOST stands for this host's full name. The default is the keytab's first."`
	Timeout   time.Duration `param:"timeout" default:"30s" doc:"How long one exchange with a server may take."`

	Files
}

// New returns an hdfs output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	site, err := hdfs.LoadSite(c.ConfDir)
	if err != nil {
		return nil, &plugin.ParamError{Param: "conf_dir", Err: err}
	}
	options := hdfs.Options{Site: site, User: c.User, ProxyUser: c.ProxyUser, Timeout: c.Timeout}
	at := site.Locate(c.Path)
	options.NameNodes, err = site.NameNodes(at)
	switch {
	case err != nil:
		return nil, &plugin.ParamError{Param: "path", Err: err}
	case c.Timeout <= 0:
		return nil, plugin.Invalid("timeout", "must be more than 0")
	case c.Keytab != "":
		options.Kerberos = &kerberos.User{Principal: c.Principal, Keytab: c.Keytab, Host: escape.CanonicalHostName}
	case c.Principal != "":
		return nil, plugin.Invalid("kerberos_principal", "needs kerberos_keytab")
	}
	client := hdfs.New(options)
	if !path.IsAbs(at.Path) {
		at.Path = client.Home() + "/" + at.Path
	}
	return newOutput(env, c.Files, path.Clean(at.Path), native{client})
}

type native struct{ *hdfs.Client }

func (n native) create(ctx context.Context, path string, overwrite bool, c content) error {
	f, err := n.Create(ctx, path, overwrite)
	if err != nil {
		return err
	}
	return fill(ctx, f, c)
}

func (n native) append(ctx context.Context, path string, c content) error {
	f, err := n.Append(ctx, path)
	if err != nil {
		return err
	}
	return fill(ctx, f, c)
}

func fill(ctx context.Context, f *hdfs.File, c content) error {
	defer f.Drop()
	if err := safefile.From(c.Reader()).Into(writerFunc(func(p []byte) error { return f.Write(ctx, p) })); err != nil {
		return err
	}
	return f.Close(ctx)
}

type writerFunc func([]byte) error

func (w writerFunc) Write(p []byte) (int, error) {
	if err := w(p); err != nil {
		return 0, err
	}
	return len(p), nil
}
