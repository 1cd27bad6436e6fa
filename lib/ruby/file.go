package ruby

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

var fileFunctions = []method{
	{"basename", args1 | args2, func(c *call) Value {
		name, suffix := baseName(c.text(0)), c.textOr(1, "")
		if string(suffix) == ".*" {
			suffix = extension(name)
		}
		if len(suffix) < len(name) {
			name = bytes.TrimSuffix(name, suffix)
		}
		return c.str(name)
	}},
	{"extname", args1, func(c *call) Value { return c.str(extension(baseName(c.text(0)))) }},
	{"dirname", args1, func(c *call) Value {
		path := trimSlashes(c.text(0))
		if last := bytes.LastIndexByte(path, '/'); last >= 0 {
			return c.str(trimSlashes(path[:last+1]))
		}
		return c.strOf(".")
	}},
	{"join", anyArgs, func(c *call) Value {
		path := c.arena.Scratch()
		for i, part := range c.flatten(nil, c.arrayOf(c.args...), -1, 0) {
			switch name := c.must(kindString, part).bytes(); {
			case bytes.HasPrefix(name, []byte("/")):
				path = bytes.TrimRight(path, "/")
			case !bytes.HasSuffix(path, []byte("/")):
				path = separate(path, i, "/")
			}
			path = c.appendBytes(path, part.bytes())
		}
		return c.keep(path)
	}},

	{"expand_path", args1 | loadOnly, func(c *call) Value {
		path := string(c.text(0))
		if path == "~" || bytes.HasPrefix(c.text(0), []byte("~/")) {
			path = os.Getenv("HOME") + path[1:]
		}
		path, err := filepath.Abs(path)
		c.check(systemCallError, err)
		return c.strOf(path)
	}},
	{"exist?", args1 | loadOnly, func(c *call) Value { return boolean(c.stat() != nil) }},
	{"file?", args1 | loadOnly, func(c *call) Value {
		info := c.stat()
		return boolean(info != nil && info.Mode().IsRegular())
	}},
	{"directory?", args1 | loadOnly, isDirectory},
	{"read binread", args1 | loadOnly, readFile},
	{"readlines", args1 | args2 | loadOnly, readLines},
	{"open new", args1 | args2 | loadOnly, func(c *call) Value {
		if mode := c.textOr(1, "r"); !bytes.HasPrefix(mode, []byte("r")) || bytes.IndexByte(mode, '+') >= 0 {
			c.raise(ioError, "files can only be read")
		}
		file := c.newObject(kindFile)
		file.text = readFile(c).bytes()
		return c.through(Value{obj: file})
	}},
}

var ioFunctions = []method{
	{"read binread", args1 | loadOnly, readFile},
	{"readlines", args1 | args2 | loadOnly, readLines},
}

var dirFunctions = []method{
	{"exist?", args1 | loadOnly, isDirectory},
	{"home", args0 | loadOnly, func(c *call) Value { return c.strOf(os.Getenv("HOME")) }},
	{"pwd", args0 | loadOnly, func(c *call) Value {
		dir, err := os.Getwd()
		c.check(systemCallError, err)
		return c.strOf(dir)
	}},
}

// An open file is what is left of its content.
var fileMethods = []method{
	{"read", args0 | loadOnly, func(c *call) Value { return c.consume(len(c.self.obj.text)) }},
	{"readlines", args0 | args1 | loadOnly, func(c *call) Value { return c.send(c.consume(len(c.self.obj.text)), "lines", c.args...) }},
	{"gets", args0 | loadOnly, nextLine},
	{"readline", args0 | loadOnly, func(c *call) Value {
		if len(c.self.obj.text) == 0 {
			c.raise(eofError, "end of file reached")
		}
		return nextLine(c)
	}},
	{"close", args0 | loadOnly, func(*call) Value { return null }},
}

func trimSlashes(path []byte) []byte {
	for len(path) > 1 && path[len(path)-1] == '/' {
		path = path[:len(path)-1]
	}
	return path
}

func baseName(path []byte) []byte {
	path = trimSlashes(path)
	if len(path) > 1 {
		return path[bytes.LastIndexByte(path, '/')+1:]
	}
	return path
}

func extension(name []byte) []byte {
	name = bytes.TrimLeft(name, ".")
	if dot := bytes.LastIndexByte(name, '.'); dot >= 0 {
		return name[dot:]
	}
	return nil
}

func (c *call) stat() fs.FileInfo {
	c.step(1000)
	info, _ := os.Stat(string(c.text(0))) // Ruby too takes any failure for absence
	return info
}

func isDirectory(c *call) Value {
	info := c.stat()
	return boolean(info != nil && info.IsDir())
}

func readFile(c *call) Value {
	c.step(1000)
	file, err := os.Open(string(c.text(0)))
	if errors.Is(err, fs.ErrNotExist) {
		c.check(missingFileError, err)
	}
	c.check(systemCallError, err)
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	c.check(systemCallError, err)
	if len(content) > maxFileSize {
		c.raise(limitError, "%s is larger than %d MiB", c.text(0), maxFileSize>>20)
	}
	c.use(len(content))
	return c.str(content)
}

func readLines(c *call) Value { return c.send(readFile(c), "lines", c.args[1:]...) }

func (c *call) consume(n int) Value {
	rest := c.self.obj.text
	c.self.obj.text = rest[n:]
	return c.str(rest[:n])
}

func nextLine(c *call) Value {
	for line := range bytes.Lines(c.self.obj.text) {
		return c.consume(len(line))
	}
	return null
}
