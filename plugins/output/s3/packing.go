package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
)

// Packing holds the parameters that say how a chunk becomes the content of an object.
type Packing struct {
	StoreAs   string   `param:"store_as" default:"gzip" doc:"gzip, gzip_command (the same), zstd, text, json, or one that needs a program: lzo (lzop), lzma2 (xz), parquet (columnify)."`
	Arguments *string  `param:"command_parameter" doc:"The options of lzop (by default -qf1) or xz (-qf0). For gzip_command, -1 and -9 choose the level."`
	Compress  Compress `section:"compress" doc:"The settings of parquet."`
}

// Compress is the <compress> section.
type Compress struct {
	SchemaFile   string      `param:"schema_file" doc:"The schema of the records, which parquet needs."`
	SchemaType   string      `param:"schema_type" default:"avro" enum:"avro,bigquery" doc:"The schema's language."`
	RecordType   string      `param:"record_type" default:"msgpack" enum:"avro,csv,jsonl,msgpack,tsv,json" doc:"What <format> writes."`
	Codec        string      `param:"parquet_compression_codec" default:"snappy" enum:"uncompressed,snappy,gzip,zstd" doc:"How the columns are compressed."`
	PageSize     plugin.Size `param:"parquet_page_size" default:"8k" doc:"The size of a page."`
	RowGroupSize plugin.Size `param:"parquet_row_group_size" default:"128m" doc:"The size of a row group."`

	_ plugin.Unneeded `param:"level" doc:"zstd has one level here, a fast one."`
}

// A packer turns a chunk into the content of an object.
type packer struct {
	extension, contentType string
	pack                   packFunc // nil if the chunk is the content as it is
}

// A packFunc may keep files in dir while it runs.
type packFunc func(ctx context.Context, dir string, to io.Writer, from io.Reader) error

func (p *Packing) packer(env plugin.Env) (packer, error) {
	arguments := func(otherwise string) []string { return strings.Fields(*cmp.Or(p.Arguments, &otherwise)) }
	switch p.StoreAs {
	case "gzip", "gzip_command":
		return packer{"gz", "application/x-gzip", builtIn(gzipLevel(arguments("")))}, nil
	case "zstd":
		return packer{"zst", "application/x-zst", builtIn(compress.Zstd)}, nil
	case "json":
		return packer{"json", "application/json", nil}, nil
	case "lzo":
		return packer{"lzo", "application/x-lzop", piped("lzop", arguments("-qf1"))}, p.need("lzop")
	case "lzma2":
		return packer{"xz", "application/x-xz", piped("xz", arguments("-qf0"))}, p.need("xz")
	case "parquet":
		if p.Compress.SchemaFile == "" {
			return packer{}, plugin.Invalid("store_as", "parquet needs a <compress> section with schema_file")
		}
		return packer{"parquet", "application/octet-stream", p.Compress.columnify}, p.need("columnify")
	case "text", "txt":
	default:
		env.Warn("store_as", "%q is none of gzip, gzip_command, zstd, text, json, lzo, lzma2 and parquet, so objects are text, as in Fluentd", p.StoreAs)
	}
	return packer{"txt", "text/plain", nil}, nil
}

func (p *Packing) need(program string) error {
	if _, err := exec.LookPath(program); err != nil {
		return plugin.Invalid("store_as", "%s needs the program %s in PATH", p.StoreAs, program)
	}
	return nil
}

func gzipLevel(arguments []string) compress.Method {
	switch {
	case slices.Contains(arguments, "-1"), slices.Contains(arguments, "--fast"):
		return compress.GzipFastest
	case slices.Contains(arguments, "-9"), slices.Contains(arguments, "--best"):
		return compress.GzipSmallest
	}
	return compress.Gzip
}

func builtIn(method compress.Method) packFunc {
	return func(_ context.Context, _ string, to io.Writer, from io.Reader) error {
		return compress.Copy(method, to, from)
	}
}

func piped(program string, arguments []string) packFunc {
	return func(ctx context.Context, _ string, to io.Writer, from io.Reader) error {
		return compress.RunProgram(ctx, to, from, program, slices.Concat(arguments, []string{"-c"})...)
	}
}

func (c Compress) columnify(ctx context.Context, dir string, to io.Writer, from io.Reader) error {
	dir, err := os.MkdirTemp(dir, "parquet-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	records, columns := filepath.Join(dir, "records"), filepath.Join(dir, "columns")
	if err := safefile.Create(records, 0o600, safefile.From(from)); err != nil {
		return err
	}
	recordType := c.RecordType
	if recordType == "json" {
		recordType = "jsonl"
	}
	err = compress.RunProgram(ctx, nil, nil, "columnify", "-schemaFile", c.SchemaFile, "-schemaType", c.SchemaType, "-recordType", recordType,
		"-parquetCompressionCodec", strings.ToUpper(c.Codec), "-parquetPageSize", strconv.Itoa(int(c.PageSize)),
		"-parquetRowGroupSize", strconv.Itoa(int(c.RowGroupSize)), "-output", columns, records)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return plugin.Permanent(err) // a record does not fit the schema
	}
	if err != nil {
		return err
	}
	result, err := os.Open(columns)
	if err != nil {
		return err
	}
	defer result.Close()
	_, err = io.Copy(to, result)
	return err
}
