# shellcheck shell=bash
# Removes the programs and the system packages that clawup has added, and that the live release does not name.

# A switch that could not be taken back still has its files in the live folder.
[[ ! -e $PENDING/record.json ]] || exit 0
programs=() packages=()
# shellcheck disable=SC1091
[[ ! -e $ETC/live/tools ]] || source "$ETC/live/tools"

for folder in "$RUNTIMES"/tools/*; do
  [[ " ${programs[*]} " == *" ${folder##*/} "* ]] || rm -rf "$folder"
done

if [[ -s $ETC/added-packages ]]; then
  # shellcheck disable=SC2016
  mapfile -t added < <(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | grep -Fxf "$ETC/added-packages")
  wanted=() others=()
  for name in "${added[@]}"; do
    if [[ " ${packages[*]%%=*} " == *" $name "* ]]; then wanted+=("$name"); else others+=("$name"); fi
  done
  ((${#wanted[@]} == 0)) || apt-mark manual "${wanted[@]}"
  ((${#others[@]} == 0)) || apt-mark auto "${others[@]}"
  # An autoremove would also take what the machine's owner has left lying.
  mapfile -t unused < <(apt-get --simulate autoremove | sed -n 's/^Remv \([^ ]*\).*/\1/p' | grep -Fxf "$ETC/added-packages")
  if ((${#unused[@]})); then
    DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qy -o DPkg::Lock::Timeout=300 remove "${unused[@]}" </dev/null ||
      fail "apt could not remove ${unused[*]}"
  fi
  for name in "${added[@]}"; do
    [[ " ${unused[*]} " == *" $name "* ]] || echo "$name"
  done >"$ETC/added-packages.new"
  mv "$ETC/added-packages.new" "$ETC/added-packages"
fi
rm -f "$ETC/untidy"
