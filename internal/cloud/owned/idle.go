package owned

import (
	"context"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/host"
)

// idleFor is long enough for an apply to get from observing a host to opening it, also if another is out of reach.
const idleFor = 30 * time.Second

// idleLinks keeps the last link to each place for a while, because a login is the slowest part of a small change.
type idleLinks struct{ byFolder sync.Map }

func (i *idleLinks) keep(at Place, link host.Link) {
	kept := &link
	if _, taken := i.byFolder.LoadOrStore(at.Folder, kept); taken {
		link.Close()
		return
	}
	time.AfterFunc(idleFor, func() {
		if i.byFolder.CompareAndDelete(at.Folder, kept) {
			link.Close()
		}
	})
}

// borrow returns a link on which first has succeeded. A kept link may have died, so first must be safe to repeat.
func (i *idleLinks) borrow(ctx context.Context, at Place, create bool, first func(host.Link) error) (host.Link, error) {
	if kept, ok := i.byFolder.LoadAndDelete(at.Folder); ok {
		link := *kept.(*host.Link)
		if !create && first(link) == nil {
			return link, nil
		}
		link.Close()
	}
	link, err := at.Connect(ctx, create)
	if err != nil {
		return nil, err
	}
	if err := first(link); err != nil {
		link.Close()
		return nil, err
	}
	return link, nil
}
