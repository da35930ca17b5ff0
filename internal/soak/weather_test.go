//go:build e2e && linux

package soak_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// One outside call in so many fails.
const failsOneIn = 20

// weather lies between the App and the stand-ins, and spoils calls.
type weather struct {
	mu           sync.Mutex
	random       *rand.Rand
	made, spoilt map[string]int // by service
	last         time.Time
}

func newWeather(seed uint64) *weather {
	return &weather{random: rand.New(rand.NewPCG(seed, 2)), made: map[string]int{}, spoilt: map[string]int{}, last: time.Now()}
}

// draw counts a call, and says whether to spoil it. how is a random number.
func (w *weather) draw(service string) (spoil bool, how int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last = time.Now()
	w.made[service]++
	if spoil = w.random.IntN(failsOneIn) == 0; spoil {
		w.spoilt[service]++
	}
	return spoil, w.random.Int()
}

func (w *weather) calls() (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, made := range w.made {
		n += made
	}
	return n
}

func (w *weather) quietFor() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.last)
}

func (w *weather) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var parts []string
	for _, service := range slices.Sorted(maps.Keys(w.made)) {
		parts = append(parts, fmt.Sprintf("%d of %d calls to %s failed", w.spoilt[service], w.made[service], service))
	}
	return strings.Join(parts, ", ")
}

// overHTTP answers a spoilt call with an error or not at all, either before or after the service has acted on it.
func (w *weather) overHTTP(service string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		spoil, how := w.draw(service)
		if !spoil {
			next.ServeHTTP(reply, r)
			return
		}
		if how&1 == 0 {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		if how&2 == 0 {
			panic(http.ErrAbortHandler)
		}
		http.Error(reply, "Bad Gateway", http.StatusBadGateway)
	})
}

// overSSH returns a proxy in front of another. A call is a whole connection, and a spoilt one is cut at any point:
// before the login, or with a step sent to the host and its reply still to come.
func (w *weather) overSSH(t *testing.T, proxy string) string {
	const mostPackets = 30
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	owed := make(chan struct{}, 1000) // a connection that ends before its cut passes that on
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			spoil, how := w.draw("SSH")
			if spoil {
				owed <- struct{}{}
			}
			cutAt := -1
			select {
			case <-owed:
				cutAt = how % mostPackets
			default:
			}
			go func() {
				if cut := relay(client, strings.TrimPrefix(proxy, "socks5://"), cutAt); !cut && cutAt >= 0 {
					owed <- struct{}{}
				}
			}()
		}
	}()
	return "socks5://" + listener.Addr().String()
}

// relay passes on the client's packets up to the one numbered cutAt, and then ends both sides in place of the reply.
func relay(client net.Conn, address string, cutAt int) (cut bool) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	defer server.Close()
	var deaf atomic.Bool
	go func() {
		defer client.Close()
		_, _ = io.Copy(untilSet{client, &deaf}, server) // either side may end it
	}()
	packet := make([]byte, 64<<10)
	for number := 0; ; number++ {
		n, err := client.Read(packet)
		if number == cutAt && err == nil {
			deaf.Store(true)
			_ = client.SetReadDeadline(time.Now().Add(time.Second)) // for a packet that gets no reply
		}
		if _, lost := server.Write(packet[:n]); err != nil || lost != nil {
			return deaf.Load()
		}
	}
}

type untilSet struct {
	io.Writer
	set *atomic.Bool
}

func (u untilSet) Write(p []byte) (int, error) {
	if u.set.Load() {
		return 0, net.ErrClosed
	}
	return u.Writer.Write(p)
}
