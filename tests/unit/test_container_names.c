/* The names that cgroups' paths and host names give, and the choice by them. */
#include "support/check.h"
#include "trace/choice.h"

#define ID "3f2a9c81d0b4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c6d7e"
#define OTHER_ID "db009c81d0b4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c6d7e"
#define SHORT "3f2a9c81d0b4"
#define SLICE "kubepods-burstable-pod0a1b2c3d_1111_4222_8333_444455556666.slice"
#define SYSTEMD_POD "/kubepods.slice/kubepods-burstable.slice/" SLICE
#define PLAIN_POD "/kubepods/besteffort/pod0a1b2c3d-1111-4222-8333-444455556666"

static struct ww_tables *new_tables(void)
{
    struct ww_tables *tables = calloc(1, sizeof *tables);
    assert_non_null(tables);
    ww_tables_init(tables);
    return tables;
}

static void free_tables(struct ww_tables *tables)
{
    ww_tables_deinit(tables);
    free(tables);
}

static uint32_t add(struct ww_tables *tables, const char *path, const char *host_name)
{
    return ww_objects_add_cgroup(
        &tables->objects, (struct ww_cgroup){.path = ww_names_add_string(&tables->names, path)},
        ww_names_add_string(&tables->names, host_name));
}

static const char *name_of(const struct ww_tables *tables, uint32_t cgroup)
{
    const char *name = ww_cgroup_container(&tables->objects, cgroup);
    return name ? name : "";
}

TEST(each_engines_path_gives_a_name)
{
    static const struct {
        const char *path, *alone, *with_host_name;
    } cases[] = {
        {SYSTEMD_POD "/cri-containerd-" ID ".scope", SHORT, "web"},
        {SYSTEMD_POD "/crio-" ID ".scope/container", SHORT, "web"},
        {SYSTEMD_POD, "0a1b2c3d", "web"},
        {PLAIN_POD "/" ID, SHORT, "web"},
        {PLAIN_POD "/crio-" ID, SHORT, "web"},
        {"/kubepods/pod03671a0313f5acf27bef3683009923f8", "03671a03", "web"},
        {"/system.slice/containerd.service/" SLICE ":cri-containerd:" ID, SHORT, "web"},
        {"/docker/" ID, SHORT, "web"},
        {"/system.slice/docker-" ID ".scope/system.slice/cron.service", SHORT, "web"},
        {"/user.slice/user@1000.service/user.slice/libpod-" ID ".scope/container", SHORT, "web"},
        {"/machine.slice/libpod-" ID ".scope", SHORT, "web"},
        {"/lxc.payload.shop/system.slice/nginx.service", "shop", "shop"},
        {"/lxc.payload/shop", "shop", "shop"},
        {"/lxc/101/ns/init.scope", "101", "101"},
        {"/machine.slice/machine-my\\x2dshop.scope/payload", "my-shop", "my-shop"},
        {"/machine.slice/systemd-nspawn@shop.service/payload/init.scope", "shop", "shop"},
        {"/system.slice/nginx.service", "nginx.service", "nginx.service"},
        {"/system.slice/udev.service/udev", "udev.service", "udev.service"},
        {"/user.slice/user@0.service/app.slice/a.scope", "a.scope", "a.scope"},
        {"/system.slice/var-lib-docker-" ID ".mount", "", ""},
        {"/lxc.monitor.shop", "", ""},
        {"/shop/podcast", "", ""},
        {"/", "", ""}};
    for (size_t i = 0; i < WW_LENGTH(cases); i++) {
        struct ww_tables *tables = new_tables();
        uint32_t cgroup = add(tables, cases[i].path, "");
        assert_string_equal(name_of(tables, cgroup), cases[i].alone);
        assert_int_equal(add(tables, cases[i].path, "web"), cgroup);
        assert_string_equal(name_of(tables, cgroup), cases[i].with_host_name);

        const char *pattern = *cases[i].alone ? cases[i].with_host_name : "*";
        struct ww_choice choice = {.containers = {.items = &pattern, .count = 1}};
        assert_int_equal(ww_choice_has_cgroup(&choice, &tables->objects, cgroup),
                         *cases[i].alone != 0);
        assert_int_equal(ww_choice_has_path(&choice, cases[i].path, "web"), *cases[i].alone != 0);
        free_tables(tables);
    }
}

TEST(a_pods_name_holds_for_all_its_cgroups)
{
    struct ww_tables *tables = new_tables();
    uint32_t pod = add(tables, SYSTEMD_POD, "");
    uint32_t sidecar = add(tables, SYSTEMD_POD "/cri-containerd-" OTHER_ID ".scope", "");
    uint32_t app = add(tables, SYSTEMD_POD "/cri-containerd-" ID ".scope", "web-0");
    add(tables, SYSTEMD_POD "/cri-containerd-" ID ".scope", "a-sandbox");
    assert_string_equal(name_of(tables, pod), "web-0");
    assert_ptr_equal(ww_container_of(&tables->objects, app),
                     ww_container_of(&tables->objects, sidecar));
    assert_true(ww_container_matches("containerd://3f2a", &tables->objects, app));
    assert_true(ww_container_matches("0a1b2c3d-1111", &tables->objects, app));
    assert_false(ww_container_matches("3f2a", &tables->objects, sidecar));
    assert_false(ww_container_matches("db", &tables->objects, sidecar));
    free_tables(tables);
}

TEST(a_node_that_is_a_container_does_not_name_its_pods)
{
    struct ww_tables *tables = new_tables();
    const char *path = "/docker/" OTHER_ID PLAIN_POD "/" ID;
    uint32_t inner = add(tables, path, "node");
    add(tables, "/docker/" OTHER_ID, "node");
    assert_string_equal(name_of(tables, inner), SHORT);
    add(tables, path, "web-0");
    assert_string_equal(name_of(tables, inner), "web-0");
    free_tables(tables);
}

TEST(any_path_gives_levels_that_lie_within_it)
{
    static const char *const parts[] = {"/",
                                        "/",
                                        "-",
                                        ":",
                                        ID,
                                        SLICE,
                                        "pod",
                                        ".scope",
                                        ".service",
                                        "\\x2d",
                                        "\\x2",
                                        "lxc",
                                        "lxc.payload.",
                                        "machine.slice",
                                        "machine-",
                                        "systemd-nspawn@"};
    uint64_t dice = 1;
    for (int turn = 0; turn < 5000; turn++) {
        char path[2048] = "";
        for (int i = 0; i < turn % 24; i++) {
            dice = dice * 6364136223846793005U + 1442695040888963407U;
            snprintf(path + strlen(path), sizeof path - strlen(path), "%s",
                     parts[(dice >> 40) % WW_LENGTH(parts)]);
        }
        struct ww_container_level level = {0};
        for (size_t end = 0; ww_next_container_level(path, &level); end = level.end) {
            assert_in_range(level.end, end + 1, strlen(path));
            assert_true(*level.name);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_engines_path_gives_a_name),
        cmocka_unit_test(a_pods_name_holds_for_all_its_cgroups),
        cmocka_unit_test(a_node_that_is_a_container_does_not_name_its_pods),
        cmocka_unit_test(any_path_gives_levels_that_lie_within_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
