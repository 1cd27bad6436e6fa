package hdfs

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/s2"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/hadoopio"
	"github.com/runnel-log/runnel/lib/spool"
	"github.com/runnel-log/runnel/plugin"
)

// Compression says how a chunk is compressed.
type Compression struct {
	Method    string `param:"compress" default:"text" enum:"text,gzip,bzip2,snappy,hadoop_snappy,lzo_command,zstd" doc:"How each chunk is compressed. The path then ends in .gz, .bz2, .sz, .snappy, .lzo or .zst. lzo_command runs lzop."`
	BlockSize int    `param:"block_size" doc:"The bytes in a block of snappy (32768), or in the buffer of a reader of hadoop_snappy (262144)."`
	LzopFlags string `param:"command_parameter" default:"-qf1" doc:"The options for lzop."`
}

// Prepare checks the parameters of the method.
func (c *Compression) Prepare(env plugin.Env) error {
	const smallest, largest = 64, 64 << 20
	switch {
	case c.Method == "lzo_command":
		if _, err := exec.LookPath("lzop"); err != nil {
			return plugin.Invalid("compress", "lzo_command needs the program lzop, which is not in PATH")
		}
	case !env.Given("block_size"):
		c.BlockSize = map[string]int{"snappy": 32 << 10, "hadoop_snappy": 256 << 10}[c.Method]
	case c.BlockSize < smallest || c.BlockSize > largest:
		return plugin.Invalid("block_size", "must be from %d to %d", smallest, largest)
	}
	return nil
}

func (c *Compression) extension() string {
	return map[string]string{"gzip": ".gz", "bzip2": ".bz2", "snappy": ".sz", "hadoop_snappy": ".snappy", "lzo_command": ".lzo", "zstd": ".zst"}[c.Method]
}

// pack lends use the compressed chunk. A large one lies in a file in dir.
func (c *Compression) pack(ctx context.Context, chunk content, dir string, use func(content) error) error {
	if c.Method == "text" {
		return use(chunk)
	}
	packed, err := spool.Fill(dir, chunk.Size(), func(w io.Writer) error { return c.copy(ctx, w, chunk.Reader()) })
	if err != nil {
		return fmt.Errorf("compressing: %w", err)
	}
	defer packed.Close()
	return use(packed)
}

func (c *Compression) copy(ctx context.Context, w io.Writer, r io.Reader) error {
	switch c.Method {
	case "gzip":
		return compress.Copy(compress.Gzip, w, r)
	case "zstd":
		return compress.Copy(compress.Zstd, w, r)
	case "bzip2":
		z, _ := bzip2.NewWriter(w, nil) // the default options are valid
		_, err := io.Copy(z, r)
		return errors.Join(err, z.Close())
	case "snappy":
		return copySnappyJava(w, r, c.BlockSize)
	case "hadoop_snappy":
		worstGrowth := c.BlockSize/6 + 32 // a block must fit the reader's buffer even if it grows
		return copyBlocks(w, r, c.BlockSize-worstGrowth, hadoopio.AppendSnappy)
	}
	return compress.RunProgram(ctx, w, r, "lzop", append(strings.Fields(c.LzopFlags), "--stdout")...)
}

// copySnappyJava writes the stream of snappy-java, as Ruby's gem does too.
func copySnappyJava(w io.Writer, r io.Reader, blockSize int) error {
	const header = "\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"
	if _, err := io.WriteString(w, header); err != nil {
		return err
	}
	var packed []byte
	return copyBlocks(w, r, blockSize, func(dst, block []byte) []byte {
		packed = s2.EncodeSnappy(packed[:cap(packed)], block)
		return append(binary.BigEndian.AppendUint32(dst, uint32(len(packed))), packed...)
	})
}

func copyBlocks(w io.Writer, r io.Reader, size int, pack func(dst, block []byte) []byte) error {
	var packed []byte
	for block := make([]byte, size); ; {
		n, err := io.ReadFull(r, block)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		packed = pack(packed[:0], block[:n])
		if _, err := w.Write(packed); err != nil {
			return err
		}
	}
}
