//go:build e2e && linux

package machine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Volume is a sparse block device that outlives the machines that it is attached to.
type Volume struct {
	ID int64

	// The file has no name and the device clears itself on its last close, so neither outlives this process.
	file   *os.File
	device *os.File
	once   sync.Once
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
func (v *Volume) Device() string { return fmt.Sprint("/dev/disk/by-id/scsi-0HC_Volume_", v.ID) }

// Grow enlarges the device, and not the file system on it.
func (v *Volume) Grow(sizeGB int) error {
	if err := v.file.Truncate(int64(sizeGB) << 30); err != nil {
		return err
	}
	return unix.IoctlSetInt(int(v.device.Fd()), unix.LOOP_SET_CAPACITY, 0)
}

// Delete frees the volume once no machine has it mounted. Calling it again does nothing.
func (v *Volume) Delete() (err error) {
	v.once.Do(func() { err = errors.Join(v.device.Close(), v.file.Close()) })
	return err
}

// Attach makes the volume appear on the machine, whether that is on or off.
func (m *Machine) Attach(v *Volume) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(v.device.Fd()), &stat); err != nil {
		return fmt.Errorf("attaching volume %d: %w", v.ID, err)
	}
	node, link := m.volumePaths(v)
	if err := unix.Mknod(node, unix.S_IFBLK|0o600, int(stat.Rdev)); err != nil {
		return fmt.Errorf("attaching volume %d: %w", v.ID, err)
	}
	return os.Symlink("../"+filepath.Base(node), link)
}

// Detach takes the volume's device away. Unlike on a real machine, a mount of it goes on working.
func (m *Machine) Detach(v *Volume) error {
	node, link := m.volumePaths(v)
	return errors.Join(os.Remove(link), os.Remove(node))
}

func (m *Machine) volumePaths(v *Volume) (node, link string) {
	return filepath.Join(m.disks, filepath.Base(v.device.Name())), filepath.Join(m.disks, "by-id", filepath.Base(v.Device()))
}
