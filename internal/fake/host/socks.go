package host

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
)

// relay serves one SOCKS5 connection: no login, and a CONNECT to the IPv4 address of a host.
func (c *Cloud) relay(client net.Conn) {
	var greeting struct{ Version, Methods byte }
	var request struct {
		Version, Command, _, AddressType byte
		IP                               [4]byte
		Port                             uint16
	}
	if binary.Read(client, binary.BigEndian, &greeting) != nil {
		return
	}
	// A failure of any of these shows in the read that follows.
	_, _ = io.CopyN(io.Discard, client, int64(greeting.Methods))
	_, _ = client.Write([]byte{5, 0})
	if binary.Read(client, binary.BigEndian, &request) != nil || request.Command != 1 || request.AddressType != 1 {
		return
	}
	server, err := c.Dial(context.Background(), "tcp", netip.AddrPortFrom(netip.AddrFrom4(request.IP), request.Port).String())
	reply := []byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}
	if err != nil {
		reply[1] = 4 // host unreachable
	}
	_, _ = client.Write(reply)
	if err == nil {
		splice(client, server)
	}
}

// splice copies both ways until either side ends.
func splice(a, b io.ReadWriteCloser) {
	copyAndClose := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go copyAndClose(a, b)
	copyAndClose(b, a)
}
