package spooldir

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

// Config holds the parameters.
type Config struct {
	flume.Source
	Dir       string       `param:"spoolDir,required" doc:"The folder that finished files are put into. A file is read once it has not changed for a second."`
	Recursive flume.Bool   `param:"recursiveDirectorySearch" doc:"Look in its subfolders too."`
	Include   *regex.Java  `param:"includePattern" doc:"Read only the files whose whole names match."`
	Ignore    *regex.Java  `param:"ignorePattern" doc:"Pass over the files and folders whose whole names match, as over those that start with a dot."`
	Order     string       `param:"consumeOrder" default:"oldest" doc:"Which file is read first: oldest, youngest or random."`
	PollDelay flume.Millis `param:"pollDelay" default:"500" doc:"The milliseconds between two looks at the folder."`

	Delete     string `param:"deletePolicy" default:"never" doc:"immediate deletes a file once its events are safe; never marks it instead."`
	Tracking   string `param:"trackingPolicy" default:"rename" doc:"How a file is marked: rename adds fileSuffix to its name; tracker_dir makes an empty file of that name in trackerDir."`
	Suffix     string `param:"fileSuffix" default:".COMPLETED" doc:"The ending of a file that has been read."`
	TrackerDir string `param:"trackerDir" default:".flumespool" doc:"The folder for the position, in Flume's format. It is relative to spoolDir."`

	FileHeader     flume.Bool `param:"fileHeader" doc:"Add a header with the file's absolute path."`
	FileHeaderKey  event.Key  `param:"fileHeaderKey" default:"file" doc:"The name of that header."`
	BasenameHeader flume.Bool `param:"basenameHeader" doc:"Add a header with the file's name."`
	BasenameKey    event.Key  `param:"basenameHeaderKey" default:"basename" doc:"The name of that header."`

	Format     Format          `param:"deserializer" default:"LINE" doc:"What an event is: LINE; AVRO, for a value of a container file; or org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder, for a whole file."`
	Input      flume.Charset   `param:"inputCharset" doc:"The encoding of lines. The default is UTF-8."`
	OnError    string          `param:"decodeErrorPolicy" default:"FAIL" doc:"What becomes of bytes that make no sense in it: with FAIL their file is left unread until it changes; REPLACE puts U+FFFD; IGNORE leaves them out."`
	Output     charset.Charset `param:"deserializer.outputCharset" doc:"The encoding of the events. The default is UTF-8."`
	MaxLine    *int            `param:"deserializer.maxLineLength" alias:"bufferMaxLineLength" doc:"The characters after which a line goes on in a further event. Without it, lines of up to 16 MB stay whole."`
	MaxBlob    int64           `param:"deserializer.maxBlobLength" default:"100000000" doc:"The bytes after which a whole file goes on in a further event."`
	SchemaType string          `param:"deserializer.schemaType" default:"HASH" doc:"With AVRO, HASH adds the header flume.avro.schema.hash, and LITERAL flume.avro.schema.literal."`

	_ plugin.Unneeded `param:"batchSize" doc:"Files are read by blocks of 256 KB."`
	_ plugin.Unneeded `param:"bufferMaxLines" doc:"Files are read by blocks of 256 KB."`
	_ plugin.Unneeded `param:"maxBackoff" doc:"Reading goes on as soon as the channel has room."`
}

// Prepare checks the parameters, and puts the words that Flume takes in any case into lower case.
func (c *Config) Prepare(plugin.Env) error {
	var errs []error
	oneOf := func(param string, word *string, choices ...string) {
		*word = strings.ToLower(*word)
		if !slices.Contains(choices, *word) {
			errs = append(errs, &plugin.ParamError{Param: param, Err: fmt.Errorf("%q is not one of %s", *word, strings.Join(choices, ", "))})
		}
	}
	oneOf("consumeOrder", &c.Order, "oldest", "youngest", "random")
	oneOf("deletePolicy", &c.Delete, "never", "immediate")
	oneOf("trackingPolicy", &c.Tracking, "rename", "tracker_dir")
	oneOf("decodeErrorPolicy", &c.OnError, "fail", "replace", "ignore")
	oneOf("deserializer.schemaType", &c.SchemaType, "hash", "literal")
	if c.MaxLine != nil && *c.MaxLine < 1 {
		errs = append(errs, plugin.Invalid("deserializer.maxLineLength", "must be at least 1"))
	}
	if c.MaxBlob < 1 {
		errs = append(errs, plugin.Invalid("deserializer.maxBlobLength", "must be at least 1"))
	}
	if c.Suffix == "" || strings.Contains(c.Suffix, "/") {
		errs = append(errs, plugin.Invalid("fileSuffix", "must be a part of a file's name"))
	}
	return errors.Join(errs...)
}

// Format is a parameter that names a deserializer, by its alias or its class.
type Format uint8

const (
	lineFormat Format = iota
	avroFormat
	blobFormat
)

// UnmarshalText looks the name up.
func (f *Format) UnmarshalText(text []byte) error {
	switch strings.TrimPrefix(strings.ToLower(string(text)), "org.apache.flume.") {
	case "line", "serialization.linedeserializer$builder":
		*f = lineFormat
	case "avro", "serialization.avroeventdeserializer$builder":
		*f = avroFormat
	case "sink.solr.morphline.blobdeserializer$builder":
		*f = blobFormat
	default:
		return flume.NoSuchClass(text, "LINE, AVRO or org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder")
	}
	return nil
}
