# A daemon whose mount covers its own store would wait for itself.

load common

@test "no spelling of a mountpoint that would cover the store gets through" {
    mkdir real
    ln -s real link
    local pair
    # These stores cannot be created, so that a failure of this test mounts nothing.
    for pair in 'store .' 'store new/..' 'new/store new/.' './new/store new' 'new//store ./new//' \
        'link/new/store real/new' 'real/new/deep/store link/new/deep' 'a/../new/store new'; do
        run -1 entryfs mount "${pair% *}" "${pair#* }"
        assert_contains "$output" "a mount here would cover the store"
    done
}
