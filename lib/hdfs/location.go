package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
)

// A Location is a URI, taken apart as Hadoop does, to which % is not special.
type Location struct {
	Scheme, Authority string
	Path              string // may be relative
}

// Locate reads a URI, and completes it from the default file system.
func (s Site) Locate(uri string) Location {
	l, usual := splitURI(uri), splitURI(cmp.Or(s.Get("fs.defaultFS"), s.Get("fs.default.name"), "file:///"))
	if usual.Scheme == "" { // Hadoop still takes a bare host:port
		usual = Location{Scheme: "hdfs", Authority: usual.Path}
	}
	l.Scheme = cmp.Or(l.Scheme, usual.Scheme)
	if l.Scheme == usual.Scheme {
		l.Authority = cmp.Or(l.Authority, usual.Authority)
	}
	return l
}

func splitURI(uri string) Location {
	l := Location{Path: uri}
	if scheme, rest, found := strings.Cut(uri, ":"); found && !strings.Contains(scheme, "/") && strings.HasPrefix(rest, "/") {
		l.Scheme, l.Path = strings.ToLower(scheme), rest
	}
	if rest, found := strings.CutPrefix(l.Path, "//"); found {
		l.Authority, rest, _ = strings.Cut(rest, "/")
		l.Path = "/" + rest
	}
	return l
}

// NameNodes returns the addresses behind a location in HDFS, whose authority is a name service, or a host with or without its port.
func (s Site) NameNodes(l Location) (addresses []string, err error) {
	switch {
	case l.Scheme == "file" || l.Scheme == "hdfs" && l.Authority == "":
		return nil, errors.New("it names no NameNode, and no core-site.xml does: write hdfs://host:port/, or set HADOOP_CONF_DIR")
	case l.Scheme != "hdfs":
		return nil, fmt.Errorf("runnel cannot write to %s://; name a cluster with hdfs://", l.Scheme)
	case strings.ContainsAny(l.Authority, "%$"):
		return nil, errors.New("the server must be the same for all events")
	}
	const key = "dfs.namenode.rpc-address."
	for id := range strings.SplitSeq(s.Get("dfs.ha.namenodes."+l.Authority), ",") {
		if address := s.Get(key + l.Authority + "." + strings.TrimSpace(id)); address != "" {
			addresses = append(addresses, withPort(address))
		}
	}
	if addresses == nil {
		addresses = []string{withPort(cmp.Or(s.Get(key+l.Authority), l.Authority))}
	}
	return addresses, nil
}

func withPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), "8020")
}
