package tailscale

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"tailscale.com/control/controlhttp/controlhttpserver"
	"tailscale.com/control/ts2021"
	"tailscale.com/net/netmon"
	"tailscale.com/net/netutil"
	"tailscale.com/net/tsdial"
	"tailscale.com/tailcfg"
	"tailscale.com/types/key"
	"tailscale.com/types/logger"
)

// routeControl puts a proxy before the test control server, to which all nodes then have one machine key.
// That server takes any auth key, so the stand-in ends each node's encrypted connection itself and checks the logins.
func (n *Tailnet) routeControl(mux *http.ServeMux) {
	back := listen(n.t, "127.0.0.1", n.control)
	back.Start()
	n.control.HTTPTestServer = back
	var keys tailcfg.OverTLSPublicKeyResponse
	recorded := httptest.NewRecorder()
	n.control.ServeHTTP(recorded, httptest.NewRequest(http.MethodGet, "/key?v=1", nil))
	require.NoError(n.t, json.Unmarshal(recorded.Body.Bytes(), &keys))
	monitor := netmon.NewStatic()
	client, err := ts2021.NewClient(ts2021.ClientOpts{
		ServerURL: back.URL, PrivKey: key.NewMachine(), ServerPubKey: keys.PublicKey, Dialer: tsdial.NewDialer(monitor), NetMon: monitor, Logf: logger.Discard,
	})
	require.NoError(n.t, err)
	n.t.Cleanup(func() { client.Close() })
	n.upstream = &httputil.ReverseProxy{Transport: client.Transport, FlushInterval: -1, ErrorLog: logger.StdLogger(logger.Discard), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "https", back.Listener.Addr().String()
	}}

	inner := http.NewServeMux()
	inner.HandleFunc("/machine/register", n.register)
	inner.Handle("/machine/map", n.upstream)
	own := key.NewMachine()
	mux.HandleFunc("/key", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, tailcfg.OverTLSPublicKeyResponse{PublicKey: own.Public()})
	})
	mux.HandleFunc("/ts2021", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := controlhttpserver.AcceptHTTP(r.Context(), w, r, own, nil); err == nil {
			server := &http.Server{Handler: inner, Protocols: new(http.Protocols)}
			server.Protocols.SetUnencryptedHTTP2(true)
			_ = server.Serve(netutil.NewOneConnListener(conn, nil)) // it returns at once, and the connection lives on
		}
	})
}

// register serves a login, or a logout, which is a login that has expired.
func (n *Tailnet) register(w http.ResponseWriter, r *http.Request) {
	var request tailcfg.RegisterRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &request) != nil || request.Hostinfo == nil {
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	devices := n.Devices()
	i := slices.IndexFunc(devices, func(d Device) bool { return d.key == request.NodeKey })
	switch {
	case !request.Expiry.IsZero() && request.Expiry.Before(time.Now()):
		if i >= 0 && devices[i].Ephemeral {
			n.RemoveDevice(devices[i].NodeID)
		}
		reply(w, http.StatusOK, tailcfg.RegisterResponse{NodeKeyExpired: true})
	case i >= 0:
		n.upstream.ServeHTTP(w, r)
	default:
		n.admit(w, r, request)
	}
}

func (n *Tailnet) admit(w http.ResponseWriter, r *http.Request, request tailcfg.RegisterRequest) {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := slices.IndexFunc(n.keys, func(k Key) bool {
		return request.Auth != nil && k.Secret == request.Auth.AuthKey && k.Preauthorized && (k.Reusable || !k.Used) && time.Now().Before(k.Expires)
	})
	if i < 0 {
		reply(w, http.StatusOK, tailcfg.RegisterResponse{Error: "invalid key"})
		return
	}
	recorded := httptest.NewRecorder()
	n.upstream.ServeHTTP(recorded, r)
	if node := n.control.Node(request.NodeKey); node != nil {
		k := &n.keys[i]
		k.Used, node.Tags = true, k.Tags
		n.control.UpdateNode(node)
		n.add(Device{NodeID: string(node.StableID), Hostname: request.Hostinfo.Hostname, Tags: k.Tags, Ephemeral: k.Ephemeral, key: request.NodeKey})
	}
	w.WriteHeader(recorded.Code)
	_, _ = recorded.Body.WriteTo(w) // the node may have gone
}
