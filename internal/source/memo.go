package source

import (
	"sync"
	"time"
	"unique"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	memoGeneration = 6 << 20 // bytes; a memo holds two generations
	memoOverhead   = 160     // bytes that an item costs beside its data
	memoLargest    = 2 << 20
	memoLifetime   = 2 * time.Minute // of a generation, so that an idle server holds nothing
)

// memo keeps recently used objects in memory. What is not used for a whole generation is dropped.
type memo struct {
	mu         sync.Mutex
	young, old map[memoKey]memoItem
	youngSize  int
	aging      *time.Timer
}

type memoKey struct {
	repo    unique.Handle[string] // so that knowing an id opens nothing of another repo's
	id      plumbing.Hash
	decoded bool
}

type memoItem struct {
	value any
	size  int
}

func (m *memo) get(key memoKey) any {
	m.mu.Lock()
	defer m.mu.Unlock()
	item, found := m.young[key]
	if !found {
		if item, found = m.old[key]; found {
			m.add(key, item)
		}
	}
	return item.value
}

func (m *memo) put(key memoKey, value any, size int) {
	if size <= memoLargest {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.add(key, memoItem{value, size + memoOverhead})
	}
}

func (m *memo) add(key memoKey, item memoItem) {
	if m.youngSize+item.size > memoGeneration {
		m.old, m.young, m.youngSize = m.young, nil, 0
	}
	if m.young == nil {
		m.young = map[memoKey]memoItem{}
	}
	if m.aging == nil {
		m.aging = time.AfterFunc(memoLifetime, m.age)
	}
	m.young[key] = item
	m.youngSize += item.size
}

func (m *memo) age() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.old, m.young, m.youngSize, m.aging = m.young, nil, 0, nil
	if m.old != nil {
		m.aging = time.AfterFunc(memoLifetime, m.age)
	}
}

// recent is one repo's share of a memo. It is go-git's cache too, so that one bound covers all repos.
type recent struct {
	*memo
	repo unique.Handle[string]
}

func (r recent) Put(o plumbing.EncodedObject) {
	r.put(memoKey{repo: r.repo, id: o.Hash()}, o, int(o.Size()))
}

func (r recent) Get(id plumbing.Hash) (plumbing.EncodedObject, bool) {
	o, found := r.get(memoKey{repo: r.repo, id: id}).(plumbing.EncodedObject)
	return o, found
}

// Clear does nothing: an id always stands for the same content.
func (r recent) Clear() {}

func (r recent) decodedKey(id plumbing.Hash) memoKey { return memoKey{r.repo, id, true} }
