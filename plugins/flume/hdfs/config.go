package hdfs

import (
	"cmp"
	"errors"
	"os"
	"path"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/hadoopio"
	"github.com/runnel-log/runnel/lib/hdfs"
	"github.com/runnel-log/runnel/lib/kerberos"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/escape"
	"github.com/runnel-log/runnel/plugin/flume/serializer"
)

// Config holds the parameters.
type Config struct {
	Path    string `param:"hdfs.path,required" doc:"The folder for the files, with escapes: under hdfs://host:port, hdfs://nameservice or file://, or else in Hadoop's default file system."`
	ConfDir string `param:"hdfs.confDir" doc:"Where to look for core-site.xml and hdfs-site.xml before HADOOP_CONF_DIR, HADOOP_HOME and /etc/hadoop/conf. An agent's default is its --conf folder."`

	Prefix           string     `param:"hdfs.filePrefix" default:"FlumeData" doc:"What the names start with, with escapes. A dot and a number follow."`
	Suffix           string     `param:"hdfs.fileSuffix" doc:"What the names end in. The default is the codec's extension."`
	InUsePrefix      string     `param:"hdfs.inUsePrefix" doc:"What precedes the name of an open file."`
	InUseSuffix      string     `param:"hdfs.inUseSuffix" default:".tmp" doc:"What follows the name of an open file."`
	EmptyInUseSuffix flume.Bool `param:"hdfs.emptyInUseSuffix" doc:"Let nothing follow it."`

	RollInterval flume.Seconds `param:"hdfs.rollInterval" default:"30" doc:"The seconds after which a file is closed; 0 for no limit."`
	RollSize     int64         `param:"hdfs.rollSize" default:"1024" doc:"The bytes of bodies after which the next event begins a new file; 0 for no limit."`
	RollCount    int64         `param:"hdfs.rollCount" default:"10" doc:"The events after which the next begins a new file; 0 for no limit."`
	IdleTimeout  flume.Seconds `param:"hdfs.idleTimeout" doc:"The seconds without an event after which a file is closed; 0 for no limit."`
	MaxOpenFiles int           `param:"hdfs.maxOpenFiles" default:"5000" doc:"Beyond so many open files, the least recently used is closed."`
	MinReplicas  int           `param:"hdfs.minBlockReplicas" doc:"A file with fewer replicas is closed for a new one, up to 30 times in a row. The default is its replication."`

	FileType    string         `param:"hdfs.fileType" default:"SequenceFile" doc:"SequenceFile, DataStream or CompressedStream."`
	WriteFormat string         `param:"hdfs.writeFormat" default:"Writable" doc:"The values of a SequenceFile: Writable (bytes) or Text."`
	Compression hadoopio.Codec `param:"hdfs.codeC" doc:"gzip, bzip2, default, deflate, snappy, lz4 or zstandard."`
	serializer.Options

	Round      flume.Bool `param:"hdfs.round" doc:"Round the time down for all escapes but %t."`
	RoundValue int        `param:"hdfs.roundValue" default:"1" doc:"The multiple of roundUnit to round down to."`
	RoundUnit  string     `param:"hdfs.roundUnit" default:"second" doc:"second, minute or hour."`
	TimeZone   string     `param:"hdfs.timeZone" doc:"The zone of the escapes. The default is the local one."`
	LocalTime  flume.Bool `param:"hdfs.useLocalTimeStamp" doc:"Fill the escapes from the time at which an event enters the channel, not from its timestamp header."`

	CallTimeout flume.Millis `param:"hdfs.callTimeout" default:"30000" doc:"The milliseconds that one exchange with a server may take; 0 stands for a day."`
	Principal   string       `param:"hdfs.kerberosPrincipal" doc:"Who to log in as. _HOST stands for this host's full name."`
	Keytab      string       `param:"hdfs.kerberosKeytab" doc:"The file with that principal's keys."`
	ProxyUser   string       `param:"hdfs.proxyUser" doc:"The user on whose behalf files are written."`

	Buffer plugin.Buffering `section:"buffer"`

	_ plugin.Unneeded `param:"hdfs.batchSize" doc:"All that has arrived is written and synced together."`
	_ plugin.Unneeded `param:"hdfs.closeTries" doc:"A file that fails to close is recovered, however long that takes."`
	_ plugin.Unneeded `param:"hdfs.retryInterval" doc:"Recovery starts at once, and is repeated at least every two minutes."`
	_ plugin.Unneeded `param:"hdfs.threadsPoolSize" doc:"There are no thread pools."`
	_ plugin.Unneeded `param:"hdfs.rollTimerPoolSize" doc:"There are no thread pools."`
	_ plugin.Unneeded `param:"hdfs.useRawLocalFileSystem" doc:"Local files never get a .crc file."`

	sequence, textValues bool
	clock                escape.Clock
}

// Prepare checks the parameters against each other.
func (c *Config) Prepare(env plugin.Env) error {
	if c.EmptyInUseSuffix {
		c.InUseSuffix = ""
	}
	c.Suffix = cmp.Or(c.Suffix, c.Compression.Extension)
	if c.CallTimeout <= 0 {
		c.CallTimeout = flume.Millis(24 * time.Hour)
	}
	for name, value := range map[string]string{"hdfs.rollSize": "1024 bytes", "hdfs.rollCount": "10 events"} {
		if !env.Given(name) {
			env.Warn(name, "is not set, so a file ends after %s; set it, to 0 for no limit", value)
		}
	}
	errs := []error{c.prepareFormat(), c.prepareClock(env)}
	if c.MaxOpenFiles < 1 {
		errs = append(errs, plugin.Invalid("hdfs.maxOpenFiles", "must be at least 1"))
	}
	if (c.Principal == "") != (c.Keytab == "") {
		errs = append(errs, plugin.Invalid("hdfs.kerberosKeytab", "it and hdfs.kerberosPrincipal go together"))
	}
	return errors.Join(errs...)
}

func (c *Config) prepareFormat() error {
	switch strings.ToLower(c.FileType) {
	case "sequencefile":
		c.sequence, c.textValues = true, c.WriteFormat == "Text"
		if !c.textValues && c.WriteFormat != "Writable" {
			return &plugin.ParamError{Param: "hdfs.writeFormat", Err: flume.NoSuchClass([]byte(c.WriteFormat), "Writable or Text")}
		}
	case "datastream":
		if c.Compression.Append != nil {
			return plugin.Invalid("hdfs.codeC", "a DataStream is not compressed: remove it, or set hdfs.fileType to CompressedStream")
		}
	case "compressedstream":
		if c.Compression.Append == nil {
			return plugin.Invalid("hdfs.fileType", "a CompressedStream needs hdfs.codeC")
		}
	default:
		return plugin.Invalid("hdfs.fileType", "%q is none of SequenceFile, DataStream and CompressedStream", c.FileType)
	}
	return nil
}

func (c *Config) prepareClock(env plugin.Env) error {
	if c.TimeZone != "" {
		var known bool
		if c.clock.Zone, known = escape.Zone(c.TimeZone); !known {
			env.Warn("hdfs.timeZone", "%q is no zone such as Asia/Tokyo or GMT+9, so GMT is used", c.TimeZone)
		}
	}
	if !c.Round {
		return nil
	}
	c.clock.Every = c.RoundValue
	c.clock.Unit = map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour}[strings.ToLower(c.RoundUnit)]
	most := 60
	switch c.clock.Unit {
	case 0:
		env.Warn("hdfs.roundUnit", "%q is none of second, minute and hour, so nothing is rounded", c.RoundUnit)
	case time.Hour:
		most = 24
	}
	if c.RoundValue < 1 || c.RoundValue > most {
		return plugin.Invalid("hdfs.roundValue", "must be from 1 to %d", most)
	}
	return nil
}

// locate splits the path into its file system, with a name for that, and an absolute folder whose escapes are still in it.
func (c *Config) locate(env plugin.Env) (files fileSystem, root, folder string, err error) {
	site, err := hdfs.LoadSite(c.ConfDir)
	if err != nil {
		return nil, "", "", err
	}
	at := site.Locate(c.Path)
	var home string
	if at.Scheme == "file" {
		if !strings.HasPrefix(c.Path, "file:") {
			env.Warn("hdfs.path", "is on the local disk, since no core-site.xml names another default file system")
		}
		files, root = localFiles{env.System()}, "file://"
		home, err = os.Getwd()
	} else {
		options := hdfs.Options{Site: site, ProxyUser: c.ProxyUser, Timeout: c.CallTimeout.Duration()}
		if c.Principal != "" {
			options.Kerberos = &kerberos.User{Principal: c.Principal, Keytab: c.Keytab, Host: escape.CanonicalHostName}
		}
		options.NameNodes, err = site.NameNodes(at)
		client := hdfs.New(options)
		files, root, home = remoteFiles{client}, "hdfs://"+at.Authority, client.Home()
	}
	if !path.IsAbs(at.Path) {
		at.Path = strings.ReplaceAll(home, "%", "%%") + "/" + at.Path
	}
	return files, root, path.Clean(at.Path), err
}
