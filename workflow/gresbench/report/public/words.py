"""The well-known words that may stay in free text, such as a table's cell or a GPU's name."""

import functools
import re

from gresbench import bundle


class Words:
    """Phrases, as regular expressions. A bare number is none, since it may be a host's."""

    def __init__(self, *phrases: str) -> None:
        either = "|".join(phrases)
        self._phrase = re.compile(
            rf"(?<![^\W_])(?<!\d\.)(?:{either})(?![^\W_])(?!\.\d)", re.IGNORECASE
        )

    def found_in(self, text: str) -> list[str]:
        return [found[0] for found in self._phrase.finditer(text)]

    def cover(self, text: str) -> bool:
        """Whether the text has nothing else, but for spaces and plain punctuation."""
        rest = self._phrase.sub("", text)
        return rest != text and bool(re.fullmatch(r"(?:[ _.,+()\[\]-]|@ |(?<= )/ )*", rest))


_VERSION = r"v?\d{1,4}\.\d{1,3}(?:\.\d{1,3})?(?:-?(?:a|b|rc)\d{1,2})?"
_NUMBER = r"[1-9]\d{2,4}[a-z+]{0,3}(?:3d)?"

HARDWARE = Words(
    # A family, with its model's number
    rf"(?:rtx|gtx|gt|rx|quadro|epyc|threadripper)[ _-]?(?:pro[ _-])?[akmpt]?{_NUMBER}",
    r"epyc[ _-]\d[a-z]\d\d[a-z]?",
    rf"(?:bronze|silver|gold|platinum|max|phi|ryzen[ _-][3579](?:[ _-]pro)?)[ _-]{_NUMBER}",
    rf"(?:e[357]?|i[3579]|w[3579]?|d)-{_NUMBER}(?:[ _-]?v[2-6]| 0)?",
    rf"(?<=xeon\(r\) ){_NUMBER}|[exl]5\d\d0|neoverse[ _-][nv][1-3]|power(?:8|9|10)|a64fx",
    # A GPU's model
    r"k[248]0[cmx]?m?|m[46]0?|p(?:4|40|100)|v100s?|t4g?|l(?:4|20?|40s?)|g[pv]100|gb10",
    r"a(?:2|16|[134]0|10g|[18]00)|h(?:20|[128]00)|g?b[123]00|gh200|[akmp][2-6][05]00|[1-5]0[5-9]0",
    r"mi(?:25|50|60|[1-4][0-5][05])[ax]?|gaudi[23]?|tpu(?:[ _-]?v[2-7][ep]?)?|apple[ _-]m[1-5]",
    r"titan(?:[ _-](?:xp?|v|black))?|(?:[1-5]0[5-9]0)?ti|super|max-q|founders|laptop",
    r"nvidia|tesla|geforce|quadro|rtx|gtx|grid|dgx|hgx|jetson|xavier|orin|grace|amd|radeon|instinct",
    r"kepler|maxwell|pascal|volta|turing|ampere|ada|hopper|blackwell|generation|edition|pro",
    r"sxm[2-6]?|pci-?e|nvl|nvlink|oam|hbm[23]e?|dgxs|fhhl|ls|[1-9]\d{0,2} ?gi?b?|[1-8]x|x[248]",
    r"mig|[1-7]g\.\d{1,3}gb(?:\+me)?|server|workstation|graphics|accelerator|data center",
    r"with[ _-]max-q[ _-]design|vega(?:[ _-](?:10|20|56|64))?|vii|fiji|r9|fury|nano|series",
    # A CPU's name
    r"intel|xeon|core|epyc|ryzen|threadripper|arm|aarch64|x86_64|ppc64le|r|tm|processor|cpu|gpu",
    r"\d{1,3}-cores?|\d\.\d{1,2} ?ghz|\d\dth gen|\d{1,4} cpus? per device|unknown|device|local",
    r"haswell|broadwell|skylake|cascadelake|icelake|sapphirerapids|rome|milan|genoa|turin",
)
MODELS = Words(
    r"(?:(?:se-?|wide-?)?resne[xs]?t|densenet|vgg|inception|mobilenet|efficientnet|shufflenet"
    r"|squeezenet|nasnet|regnet|convnext|yolo|ssd|bert|roberta|albert|distilbert|gpt|t5|llama|opt"
    r"|mistral|mixtral|qwen|gemma|falcon|bloom|vit|swin|deit|dlrm|tacotron|deepspeech|wav2vec)"
    r"(?:[_-]?[vb]?\d{1,3}(?:\.\d)?)?",
    r"alexnet|googlenet|lenet|xception|overfeat|(?:3d-?)?u-?net|(?:mask|faster)[_-]?r-?cnn",
    r"retinanet|deeplab|transformer|gnmt|ncf|lstm|gru|rnn-?t?|cnn|mlp|gan|waveglow|whisper|clip",
    r"stable[_-]diffusion|sdxl|tiny|small|base|medium|large|xl|squad|v\d(?:\.\d)?|\d{1,3}[bm]",
)
DATA = Words(
    r"synthetic|real|sample|generated|bundled|unknown|imagenet(?:-?(?:1k|21k|2012))?|imagenette2?",
    r"ilsvrc(?:2012)?|cifar-?100?|(?:fashion-?)?mnist|imdb|reuters|coco|squad|wikitext(?:-?2|-?103)?",
    r"ptb|wikipedia|librispeech|openwebtext|c4|wmt(?:1\d)?|criteo|movielens",
)
SOFTWARE = Words(
    _VERSION,
    r"tensorflow|tf[12]?|keras|pytorch|torch|mxnet|jax|caffe2?|cntk|theano|chainer|paddle(?:paddle)?",
    r"onnx(?:runtime)?|tensorrt|vllm|horovod|deepspeed|nccl|rccl|cuda|cudnn|rocm|ngc|py3|cpu|gpu",
    r"cu\d{2,3}|rocm\d\.\d|nightly",
)
SETTINGS = Words(
    r"(?:no-?)?(?:xla|amp|compiled?|distortions|nvlink|ecc)|on|off|true|false|eager|graph|jit",
    r"nchw|nhwc|channels[_-](?:first|last)|cudnn|tensorrt|mkl|onednn|dali|fused|unfused|default",
    r"horovod|ddp|fsdp|nccl|gloo|mpi|ring|tree|replicated|parameter[_-]server|independent|copy",
    r"distributed|all[_-]reduce|collective|hierarchical|xring|pscpu|psgpu|mirrored|cpu|gpu",
    r"sgd|momentum|rmsprop|adamw?|lamb|lars|mixed|(?:fp|bf|tf|int)(?:8|16|32|64)|baseline|tuned",
)
SYSTEMS = Words(
    r"ubuntu|debian|gnu/linux|linux|red hat|enterprise|rocky|almalinux|centos|stream|fedora|suse",
    r"opensuse|leap|server|oracle|amazon|scientific|arch|nixos|lts|core|sp\d|20\d\d",
    r"\d{1,2}(?:\.\d{1,2}){0,2}|buster|bullseye|bookworm|trixie|ootpa|plow|maipo|coughlan",
    r"green obsidian|blue onyx|red quartz",
)
UNITS = Words(
    r"images|examples|samples|sequences|sentences|words|tokens|frames|steps|batches|iterations|it",
    r"queries|requests|items|records|files|[kmgt]i?b|[kmgt]?flops?",
)

# A release's number, and what may follow it. Anything else is its builder's, and may name them.
RELEASE = re.compile(r"\d{1,5}(?:\.\d{1,8}){0,3}(?!\d)", re.ASCII)
RELEASE_ENDING = re.compile(
    r"(?:\.?(?:a|b|rc|post|dev)\d{0,8})*(?:\+(?:cpu|cu\d{2,3}|rocm\d(?:\.\d{1,2}){1,2}))?"
    # Of a distribution's kernel
    r"|(?:-\d{1,6}(?:\.\d{1,3}){0,2})?(?:\.(?:el|fc|amzn)\d{1,4}(?:_\d{1,2})?)?"
    r"(?:[.-](?:generic|default|cloud|aws|azure|gcp|oracle|nvidia|64k|x86_64|amd64|aarch64|arm64"
    r"|ppc64le))*",
    re.ASCII,
)

_LIBRARIES = re.compile(
    r"gresbench|pip|wheel|setuptools|tensorflow|keras|torch|triton|onednn|cuda|hip|miopen|rccl"
    r"|cuda_runtime|cuda_driver_api|cudnn|cublas|nvrtc|nccl|cuda-(?:bindings|pathfinder|toolkit)"
    r"|nvidia-(?:cublas|cudnn|nccl|cufft|cufile|curand|cusolver|cusparse(?:lt)?|nvjitlink|nvshmem"
    r"|nvtx|cuda-(?:runtime|cupti|nvcc|nvrtc))(?:-cu\d\d)?"
)

VARIABLES = re.compile(
    r"(?:CUDA|NVIDIA|ROCR|HIP)_VISIBLE_DEVICES|NVIDIA_TF32_OVERRIDE|LOADEDMODULES|KERAS_BACKEND"
    r"|CUDA_(?:LAUNCH_BLOCKING|DEVICE_ORDER|MODULE_LOADING|DEVICE_MAX_CONNECTIONS|CACHE_DISABLE)"
    r"|CUBLAS_WORKSPACE_CONFIG|(?:TF_)?XLA_FLAGS|GPU_MAX_HW_QUEUES|HSA_ENABLE_SDMA"
    r"|NCCL_(?:(?:P2P|SHM|IB)_DISABLE|(?:P2P|NET_GDR)_LEVEL|ALGO|PROTO|NET|DEBUG|BUFFSIZE|CROSS_NIC"
    r"|(?:MIN|MAX)_NCHANNELS|(?:NVLS|COLLNET|CUMEM)_ENABLE|IB_(?:HCA|GID_INDEX|TIMEOUT)"
    r"|SOCKET_(?:IFNAME|NTHREADS))|(?:OMP|MKL)_NUM_THREADS|OMP_(?:PLACES|PROC_BIND|WAIT_POLICY)"
    r"|KMP_(?:AFFINITY|BLOCKTIME)|(?:ONEDNN|DNNL)_(?:MAX_CPU_ISA|DEFAULT_FPMATH_MODE)"
    r"|TF_(?:ENABLE_ONEDNN_OPTS|CPP_MIN_LOG_LEVEL|GPU_(?:ALLOCATOR|THREAD_MODE|THREAD_COUNT)"
    r"|FORCE_GPU_ALLOW_GROWTH|CUDNN_USE_AUTOTUNE|DETERMINISTIC_OPS|NUM_INT(?:ER|RA)OP_THREADS)"
    r"|PYTORCH_(?:CUDA_|HIP_)?ALLOC_CONF|TORCH_ALLOW_TF32_CUBLAS_OVERRIDE|MIOPEN_FIND_MODE"
)


def is_common(word: str) -> bool:
    """Whether it is a bare number or one well-known word, and so points to nobody."""
    kinds = (HARDWARE, MODELS, DATA, SOFTWARE, SETTINGS, SYSTEMS, UNITS)
    return word.isdecimal() or any(kind.found_in(word) == [word] for kind in kinds)


def is_package(name: str) -> bool:
    """Whether gresbench installs or loads it. A site's own packages are often named for it."""
    return name in _pinned() or bool(_LIBRARIES.fullmatch(name))


@functools.cache
def _pinned() -> frozenset[str]:
    lists = (path.read_text() for path in (bundle.ROOT / "envs").glob("*.txt"))
    return frozenset(re.findall(r"^([\w.-]+)==", "\n".join(lists), re.MULTILINE))
