package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/tinylib/msgp/msgp"
)

// A message is stored in a chunk as any number of parts, each a kind, a length and bytes; then
// partValue, and the value up to the end. The kinds are in buffer files, so they never change.
const (
	partValue = iota
	partTopic
	partKey
	partPartitionKey
	partPartition
	partTimestamp
	partHeaderName
	partHeaderValue
	partRecord // in place of partValue
)

func appendPart[T string | []byte](dst []byte, kind byte, content T) []byte {
	return append(binary.AppendUvarint(append(dst, kind), uint64(len(content))), content...)
}

// AppendTopic gives a message a topic of its own, in place of its chunk's.
func AppendTopic(dst, topic []byte) ([]byte, error) {
	return appendPart(dst, partTopic, topic), CheckTopic(topic)
}

// AppendKey gives a message a key, which also chooses its partition.
func AppendKey(dst, key []byte) []byte { return appendPart(dst, partKey, key) }

// AppendPartitionKey chooses a message's partition by a hash of key, which is not sent.
func AppendPartitionKey(dst, key []byte) []byte { return appendPart(dst, partPartitionKey, key) }

// AppendPartition names a message's partition, whatever its keys.
func AppendPartition(dst []byte, partition int64) ([]byte, error) {
	if partition < 0 || partition > math.MaxInt32 {
		return dst, fmt.Errorf("no topic has a partition %d", partition)
	}
	return binary.LittleEndian.AppendUint64(append(dst, partPartition, 8), uint64(partition)), nil
}

// AppendTimestamp gives a message a time, in milliseconds since the epoch.
func AppendTimestamp(dst []byte, millis int64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, partTimestamp, 8), uint64(millis))
}

// AppendHeader adds a header to a message.
func AppendHeader(dst []byte, name string, value []byte) []byte {
	return appendPart(appendPart(dst, partHeaderName, name), partHeaderValue, value)
}

// StartValue ends the parts of a message. All that is appended after it is the value.
func StartValue(dst []byte) []byte { return append(dst, partValue) }

// StartRecord is StartValue for a value that is the first field of its event's record, and a string. Append
// the record as MessagePack: the chunk then needs no second copy in order to give the event back.
func StartRecord(dst []byte) []byte { return append(dst, partRecord) }

func firstField(record []byte) (value []byte, err error) {
	if _, record, err = msgp.ReadMapHeaderBytes(record); err == nil {
		_, record, err = msgp.ReadStringZC(record)
	}
	if err == nil {
		value, _, err = msgp.ReadStringZC(record)
	}
	return value, err
}

var errMalformed = errors.New("the buffered message is malformed")

// cutPart splits the first part off a message.
func cutPart(message []byte) (kind byte, content, rest []byte, err error) {
	if len(message) == 0 {
		return 0, nil, nil, errMalformed
	}
	kind, rest = message[0], message[1:]
	switch kind {
	case partValue:
		return kind, rest, nil, nil
	case partRecord:
		content, err = firstField(rest)
		return partValue, content, nil, err
	}
	size, n := binary.Uvarint(rest)
	if n <= 0 || size > uint64(len(rest)-n) || (kind == partPartition || kind == partTimestamp) && size != 8 {
		return 0, nil, nil, errMalformed
	}
	return kind, rest[n:][:size], rest[n:][size:], nil
}

// CheckTopic refuses a name that Kafka gives no topic.
func CheckTopic[T string | []byte](name T) error {
	const longest = 249
	valid := len(name) > 0 && len(name) <= longest && string(name) != "." && string(name) != ".."
	for i := 0; i < len(name) && valid; i++ {
		c := name[i]
		valid = 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
	}
	if !valid {
		return fmt.Errorf("%.300q is no name for a topic: it takes 1 to %d letters, digits, dots, dashes and underscores", string(name), longest)
	}
	return nil
}
