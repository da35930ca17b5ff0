//go:build e2e && linux

package machine

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/clawup/clawup/internal/fake/hetzner"
)

// Volume is a sparse block device that outlives the machines that it is attached to.
type Volume struct {
	ID int64

	// The file has no name and the device clears itself on its last close, so neither outlives this process.
	file   *os.File
	device *os.File
}

// NewVolume makes an unformatted volume.
func (n *Network) NewVolume(id int64, sizeGB int) (*Volume, error) {
	file, err := os.CreateTemp(n.scratch, "volume-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(int64(sizeGB)<<30)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	device, err := openLoopDevice(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("setting up a loop device: %w", err), file.Close())
	}
	v := &Volume{ID: id, file: file, device: device}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.volumes = append(n.volumes, v)
	return v, nil
}

func openLoopDevice(file *os.File) (*os.File, error) {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	config := unix.LoopConfig{Fd: uint32(file.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	for {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, err
		}
		device, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		if err = unix.IoctlLoopConfigure(int(device.Fd()), &config); err == nil {
			return device, nil
		}
		device.Close()
		// Busy means that someone else took the device first.
		if !errors.Is(err, unix.EBUSY) {
			return nil, err
		}
	}
}

// Device is the volume's path on a machine. As on a real one, it is a link to the block device.
func (v *Volume) Device() string { return hetzner.Volume{ID: v.ID}.Device() }

// Grow enlarges the device, and not the file system on it.
func (v *Volume) Grow(sizeGB int) error {
	if err := v.file.Truncate(int64(sizeGB) << 30); err != nil {
		return err
	}
	return unix.IoctlSetInt(int(v.device.Fd()), unix.LOOP_SET_CAPACITY, 0)
}

func (v *Volume) close() error { return errors.Join(v.device.Close(), v.file.Close()) }

// SetVolumes replaces the volumes that the machine sees, whether it is on or off.
// Unlike on a real machine, a mount of one that is taken away goes on working.
func (m *Machine) SetVolumes(volumes ...*Volume) error {
	if err := shell(`umask 022; rm -rf "$1"/*; mkdir -p "$1/by-id"`, m.disks); err != nil {
		return err
	}
	for _, v := range volumes {
		err := shell(`cp -a "$2" "$1/"; ln -s "../${2##*/}" "$1/by-id/${3##*/}"`, m.disks, v.device.Name(), v.Device())
		if err != nil {
			return fmt.Errorf("attaching volume %d: %w", v.ID, err)
		}
	}
	return nil
}
