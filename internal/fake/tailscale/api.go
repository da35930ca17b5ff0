package tailscale

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"
)

var descriptionShape = regexp.MustCompile(`^[A-Za-z0-9 -]{0,50}$`)

type message struct {
	Message string `json:"message"`
}

// call answers a request from a credential that may hand out these tags.
type call func(r *http.Request, tags []string) (status int, body any)

func (n *Tailnet) routeAPI(mux *http.ServeMux) {
	mux.HandleFunc("POST /api/v2/oauth/token", n.serveToken)
	for pattern, c := range map[string]call{
		"POST /api/v2/tailnet/-/keys":   n.createKey,
		"GET /api/v2/tailnet/-/devices": n.listDevices,
		"GET /api/v2/device/{id}":       n.getDevice,
		"DELETE /api/v2/device/{id}":    n.deleteDevice,
		"POST /api/v2/device/{id}/tags": n.setTags,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { n.serveCall(w, r, c) })
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func (n *Tailnet) serveToken(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("client_id") != n.ClientID || r.PostFormValue("client_secret") != n.ClientSecret {
		reply(w, http.StatusUnauthorized, message{"API token invalid"})
		return
	}
	reply(w, http.StatusOK, json.RawMessage(fmt.Sprintf(`{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, n.token)))
}

func (n *Tailnet) serveCall(w http.ResponseWriter, r *http.Request, c call) {
	var status int
	var body any
	serve := func() {
		switch user, _, _ := r.BasicAuth(); {
		case user == n.APIKey:
			status, body = c(r, []string{"tag:clawup", "tag:other"})
		case r.Header.Get("Authorization") == "Bearer "+n.token:
			status, body = c(r, []string{"tag:clawup"})
		default:
			status, body = http.StatusUnauthorized, message{"API token invalid"}
		}
	}
	n.mu.Lock()
	intercept := n.intercept
	n.mu.Unlock()
	if intercept == nil {
		serve()
	} else if fault := intercept(r, serve); fault == http.StatusBadGateway {
		http.Error(w, "<html>Bad Gateway</html>", fault) // a proxy's, and not the API's
		return
	} else if fault != 0 {
		status, body = fault, message{http.StatusText(fault)}
	}
	reply(w, status, body)
}

func checkTags(wanted, owned []string) (refusal message, ok bool) {
	ok = len(wanted) > 0 && !slices.ContainsFunc(wanted, func(tag string) bool { return !slices.Contains(owned, tag) })
	return message{fmt.Sprintf("requested tags %v are invalid or not permitted", wanted)}, ok
}

func (n *Tailnet) createKey(r *http.Request, owned []string) (int, any) {
	var request struct {
		Capabilities  struct{ Devices struct{ Create Key } }
		ExpirySeconds int
		Description   string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || !descriptionShape.MatchString(request.Description) {
		return http.StatusBadRequest, message{"invalid key request"}
	}
	k := request.Capabilities.Devices.Create
	if refusal, ok := checkTags(k.Tags, owned); !ok {
		return http.StatusBadRequest, refusal
	}
	k.Secret, k.Expires = "tskey-auth-"+rand.Text(), time.Now().Add(time.Duration(request.ExpirySeconds)*time.Second)
	if request.ExpirySeconds == 0 {
		k.Expires = time.Now().AddDate(0, 0, 90)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.keys = append(n.keys, k)
	return http.StatusOK, map[string]string{"id": fmt.Sprint("k", len(n.keys)), "key": k.Secret}
}

func (n *Tailnet) listDevices(*http.Request, []string) (int, any) {
	return http.StatusOK, map[string][]Device{"devices": n.Devices()}
}

var noDevice = message{"no manageable device matching this ID found"}

func (n *Tailnet) getDevice(r *http.Request, _ []string) (int, any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if i := n.index(r.PathValue("id")); i >= 0 {
		return http.StatusOK, n.devices[i]
	}
	return http.StatusNotFound, noDevice
}

func (n *Tailnet) deleteDevice(r *http.Request, _ []string) (int, any) {
	if !n.RemoveDevice(r.PathValue("id")) {
		return http.StatusNotFound, noDevice
	}
	return http.StatusOK, nil
}

func (n *Tailnet) setTags(r *http.Request, owned []string) (int, any) {
	var request struct{ Tags []string }
	err := json.NewDecoder(r.Body).Decode(&request)
	if refusal, ok := checkTags(request.Tags, owned); err != nil || !ok {
		return http.StatusBadRequest, refusal
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	i := n.index(r.PathValue("id"))
	if i < 0 {
		return http.StatusNotFound, noDevice
	}
	n.devices[i].Tags = request.Tags
	if node := n.control.Node(n.devices[i].key); node != nil {
		node.Tags = request.Tags
		n.control.UpdateNode(node)
	}
	return http.StatusOK, nil
}
