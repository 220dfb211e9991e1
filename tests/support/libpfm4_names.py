"""libpfm4's spellings of vendors' event names. For AMD it has names of its own throughout."""

L2_PREFETCHERS = ["ANY", "L2_HW_PREFETCHER:L1_HW_PREFETCHER",
                  "L2_STREAM:L2_NEXT_LINE:L2_UP_DOWN:L2_BURST:L2_STRIDE:L1_STREAM:L1_STRIDE"
                  ":L1_REGION"]
L2_READS = "RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S:CACHEABLE_IC_READ"

# For each event: libpfm4's name, and the unit masks that it spells differently.
AMD_EVENTS = {
    "fp_ret_sse_avx_ops": ("RETIRED_SSE_AVX_FLOPS", {
        "all": ["ANY"],
        "scalar_double_flops": ["ANY:FLOP_TYPE_SCALAR_DOUBLE"],
        "packed_double_flops": ["ANY:FLOP_TYPE_PACKED_DOUBLE"],
        "scalar_single_flops": ["ANY:FLOP_TYPE_SCALAR_SINGLE"],
        "packed_single_flops": ["ANY:FLOP_TYPE_PACKED_SINGLE"]}),
    "ls_dispatch": ("LS_DISPATCH", {"all": ["LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH"]}),
    "ex_ret_brn": ("RETIRED_BRANCH_INSTRUCTIONS", {}),
    "ex_ret_brn_misp": ("RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED", {}),
    "ex_ret_ops": ("RETIRED_OPS", {}),
    "ex_ret_ucode_ops": ("RETIRED_UCODE_OPS", {}),
    "ex_no_retire": ("CYCLES_NO_RETIRE", {"not_complete": ["NOT_COMPLETE_LOAD_AND_ALU"],
                                          "load_not_complete": ["NOT_COMPLETE_MISSING_LOAD"]}),
    "resyncs_or_nc_redirects": ("RESYNCS", {}),
    "de_src_op_disp": ("OPS_SOURCE_DISPATCHED_FROM_DECODER",
                       {"all": ["DECODER:OPCACHE:LOOP_BUFFER"]}),
    "de_no_dispatch_per_slot": ("DISPATCH_STALLS_1", {"no_ops_from_frontend": ["FE_NO_OPS"],
                                                      "backend_stalls": ["BE_STALLS"]}),
    "ls_refills_from_sys": ("DATA_CACHE_REFILLS_FROM_SYSTEM",
                            {"ls_mabresp_lcl_l2": ["MABRESP_LCL_L2"]}),
    "ls_sw_pf_dc_fill": ("SOFTWARE_PREFETCH_DATA_CACHE_FILLS",
                         {"ls_mabresp_lcl_l2": ["MABRESP_LCL_L2"]}),
    "ls_hw_pf_dc_fill": ("HARDWARE_PREFETCH_DATA_CACHE_FILLS",
                         {"ls_mabresp_lcl_l2": ["MABRESP_LCL_L2"]}),
    "ls_any_fills_from_sys": ("ANY_DATA_CACHE_FILLS_FROM_SYSTEM",
                              {"mem_io_local": ["MEM_IO_LCL"], "mem_io_remote": ["MEM_IO_RMT"]}),
    "ic_cache_fill_l2": ("INSTRUCTION_CACHE_REFILLS_FROM_L2", {}),
    "ic_cache_fill_sys": ("INSTRUCTION_CACHE_REFILLS_FROM_SYSTEM", {}),
    "l2_request_g1": ("REQUESTS_TO_L2_GROUP1", {
        "all_no_prefetch": [L2_READS + ":CHANGE_TO_X:GROUP2", L2_READS + ":CHANGE_TO_X:MISC"]}),
    "l2_cache_req_stat": ("CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS",
                          {"ic_dc_miss_in_l2": ["LS_RD_BLK_C:IC_FILL_MISS"]}),
    "l2_pf_hit_l2": ("L2_PREFETCH_HIT_L2", {"": L2_PREFETCHERS, "all": L2_PREFETCHERS}),
    "l2_pf_miss_l2_hit_l3": ("L2_PREFETCH_HIT_L3", {"": L2_PREFETCHERS, "all": L2_PREFETCHERS}),
    "l2_pf_miss_l2_l3": ("L2_PREFETCH_MISS_L3", {"": L2_PREFETCHERS, "all": L2_PREFETCHERS}),
    "l3_lookup_state": ("UNC_L3_REQUESTS", {"all_l3_req_typs": ["ALL"]}),
    "ls_l1_d_tlb_miss": ("L1_DTLB_MISS", {
        "all_l2_miss": ["TLB_RELOAD_1G_L2_MISS:TLB_RELOAD_2M_L2_MISS:TLB_RELOAD_4K_L2_MISS"
                        ":TLB_RELOAD_COALESCED_PAGE_MISS"]}),
    "bp_l1_tlb_miss_l2_tlb_miss": ("L1_ITLB_MISS_L2_ITLB_MISS", {
        "all": ["IF4K:IF2M:IF1G:COALESCED4K", "IF4K:IF2M:IF1G"]}),
}


def libpfm4_spellings(name):
    """The names to try, in order."""
    name, colon, modifier = name.partition(":")
    event, _, mask = name.partition(".")
    event, masks = AMD_EVENTS.get(event, (event, {}))
    return [":".join(filter(None, (event, spelling))) + colon + modifier
            for spelling in masks.get(mask, [mask.replace(".", "_")])]
