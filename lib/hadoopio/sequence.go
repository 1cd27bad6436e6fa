package hadoopio

import (
	"crypto/rand"
	"encoding/binary"
	"math/bits"
)

const keySize = 8

// A Sequence frames one SequenceFile whose keys are LongWritables. With a codec it is compressed by block.
type Sequence struct {
	text  bool
	codec Codec
	sync  [16]byte
}

// NewSequence starts a file whose values are Text, or else BytesWritable.
func NewSequence(text bool, codec Codec) *Sequence {
	s := &Sequence{text: text, codec: codec}
	_, _ = rand.Read(s.sync[:]) // it cannot fail
	return s
}

// AppendRecord appends one record, for [Sequence.AppendBlock].
func AppendRecord(dst []byte, text bool, key int64, value []byte) []byte {
	start := len(dst)
	dst = binary.BigEndian.AppendUint64(append(dst, 0, 0, 0, 0, 0, 0, 0, keySize), uint64(key))
	if text {
		dst = appendCount(dst, len(value))
	} else {
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(value)))
	}
	dst = append(dst, value...)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-8))
	return dst
}

// AppendHeader appends what the file starts with.
func (s *Sequence) AppendHeader(dst []byte) []byte {
	values := "org.apache.hadoop.io.BytesWritable"
	if s.text {
		values = "org.apache.hadoop.io.Text"
	}
	dst = appendCounted(appendCounted(append(dst, "SEQ\x06"...), "org.apache.hadoop.io.LongWritable"), values)
	if s.codec.Append == nil {
		dst = append(dst, 0, 0)
	} else {
		dst = appendCounted(append(dst, 1, 1), codecPackage+s.codec.Name+"Codec")
	}
	return append(append(dst, 0, 0, 0, 0), s.sync[:]...) // no metadata
}

// AppendBlock appends whole records from [AppendRecord], with a mark at which a reader can start.
func (s *Sequence) AppendBlock(dst, records []byte) []byte {
	if s.codec.Append == nil {
		return s.appendMark(append(dst, records...))
	}
	var keySizes, keys, valueSizes []byte
	values := make([]byte, 0, len(records))
	for len(records) > 0 {
		end := 8 + int(binary.BigEndian.Uint32(records))
		key, value := records[8:8+keySize], records[8+keySize:end]
		keySizes = append(keySizes, keySize)
		keys = append(keys, key...)
		valueSizes = appendCount(valueSizes, len(value))
		values = append(values, value...)
		records = records[end:]
	}
	dst = appendCount(s.appendMark(dst), len(keySizes))
	for _, column := range [][]byte{keySizes, keys, valueSizes, values} {
		dst = appendCounted(dst, s.codec.Append(nil, column))
	}
	return dst
}

func (s *Sequence) appendMark(dst []byte) []byte {
	return append(append(dst, 0xff, 0xff, 0xff, 0xff), s.sync[:]...)
}

func appendCounted[T string | []byte](dst []byte, data T) []byte {
	return append(appendCount(dst, len(data)), data...)
}

// appendCount appends a number that is not negative as Hadoop's VInt.
func appendCount(dst []byte, n int) []byte {
	if n < 128 {
		return append(dst, byte(n))
	}
	size := (bits.Len(uint(n)) + 7) / 8
	dst = append(dst, byte(-112-size))
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}
