"""Made-up keys in the services' formats, built at run time so that none is committed."""

import base64
import json
import random
import re
import string
import textwrap

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "w": string.ascii_letters + string.digits + "_-",
    "b": string.ascii_letters + string.digits + "+/",
    "h": "0123456789abcdef",
    "u": string.ascii_uppercase + "234567",
    "d": string.digits,
}
# `{a40}` stands for 40 characters of the alphabet `a`.
SHAPES = [
    ("OPENAI_API_KEY", "sk-{a48}"),
    ("OPENAI_API_KEY", "sk-proj-{w74}T3BlbkFJ{w74}"),
    ("OPENAI_API_KEY", "sk-{h32}"),
    ("ANTHROPIC_API_KEY", "sk-ant-api03-{w93}AA"),
    ("OPENROUTER_API_KEY", "sk-or-v1-{h64}"),
    ("LANGFUSE_SECRET_KEY", "sk-lf-{h8}-{h4}-{h4}-{h4}-{h12}"),
    ("LANGSMITH_API_KEY", "lsv2_pt_{h32}_{h10}"),
    ("HUGGING_FACE_TOKEN", "hf_{a34}"),
    ("GROQ_API_KEY", "gsk_{a52}"),
    ("XAI_API_KEY", "xai-{a80}"),
    ("PERPLEXITY_API_KEY", "pplx-{a48}"),
    ("REPLICATE_TOKEN", "r8_{a37}"),
    ("NVIDIA_API_KEY", "nvapi-{w64}"),
    ("PINECONE_API_KEY", "pcsk_{a6}_{a63}"),
    ("TAVILY_API_KEY", "tvly-dev-{a32}"),
    ("DASHSCOPE_API_KEY", "sk-sp-{a18}.{a40}"),
    ("DASHSCOPE_API_KEY", "sk-ws-H.{a7}.{a4}.{w90}"),
    ("ZHIPU_API_KEY", "{h32}.{a16}"),
    ("BAIDU_API_KEY", "bce-v3/ALTAK-{a21}/{h40}"),
    ("VOLCENGINE_KEY", "AKLT{a43}"),
    ("MODELSCOPE_TOKEN", "ms-{h8}-{h4}-{h4}-{h4}-{h12}"),
    ("COZE_TOKEN", "pat_{a64}"),
    ("CEREBRAS_API_KEY", "csk-{a48}"),
    ("FIREWORKS_API_KEY", "fw_{a24}"),
    ("TOGETHER_API_KEY", "tgp_v1_{w43}"),
    ("VOYAGE_API_KEY", "pa-{w43}"),
    ("JINA_API_KEY", "jina_{h32}{w28}"),
    ("LLAMA_CLOUD_API_KEY", "llx-{a48}"),
    ("FIRECRAWL_API_KEY", "fc-{h32}"),
    ("E2B_API_KEY", "e2b_{h40}"),
    ("RUNPOD_API_KEY", "rpa_{a46}"),
    ("WANDB_API_KEY", "wandb_v1_{a27}_{a49}"),
    ("APIFY_TOKEN", "apify_api_{a36}"),
    ("VERCEL_TOKEN", "vck_{a56}"),
    ("CLOUDFLARE_TOKEN", "cfut_{a48}"),
    ("NEON_API_KEY", "napi_{a64}"),
    ("FEISHU_WEBHOOK", "open.feishu.cn/open-apis/bot/v2/hook/{h8}-{h4}-{h4}-{h4}-{h12}"),
    ("API_KEY", "sk-kimi-{a64}"),
    ("API_KEY", "sk-api-{w120}"),
    ("API_KEY", "sk_{h48}"),
    ("GOOGLE_API_KEY", "AQ.Ab8RN6{w44}"),
    ("AWS_BEDROCK_KEY", "bedrock-api-key-{b330}=="),
    ("AWS_ACCESS_KEY", "AKIA{u16}"),
    ("AWS_BEDROCK_KEY", "ABSK{b127}="),
    ("GOOGLE_API_KEY", "AIza{w35}"),
    ("GOOGLE_OAUTH_SECRET", "GOCSPX-{w28}"),
    ("GOOGLE_OAUTH_SECRET", "ya29.{w120}"),
    ("AZURE_CLIENT_SECRET", "{a3}8Q~{w34}"),
    ("AZURE_API_KEY", "{a52}JQQJ99{a26}"),
    ("ALIBABA_ACCESS_KEY", "LTAI{a20}"),
    ("TENCENT_SECRET_ID", "AKID{a32}"),
    ("DIGITALOCEAN_TOKEN", "dop_v1_{h64}"),
    ("HEROKU_API_KEY", "HRKU-{w60}"),
    ("NETLIFY_TOKEN", "nfp_{a36}"),
    ("FLY_TOKEN", "fo1_{w43}"),
    ("DATABRICKS_TOKEN", "dapi{h32}"),
    ("SUPABASE_KEY", "sbp_{h40}"),
    ("PLANETSCALE_TOKEN", "pscale_tkn_{w43}"),
    ("GITHUB_TOKEN", "ghp_{a36}"),
    ("GITHUB_TOKEN", "github_pat_{a22}_{a59}"),
    ("GITLAB_TOKEN", "glpat-{w20}"),
    ("ATLASSIAN_TOKEN", "ATATT3{w177}={u8}"),
    ("NPM_TOKEN", "npm_{a36}"),
    ("PYPI_TOKEN", "pypi-AgE{w150}"),
    ("RUBYGEMS_API_KEY", "rubygems_{h48}"),
    ("DOCKER_TOKEN", "dckr_pat_{w27}"),
    ("VAULT_TOKEN", "hvs.{w90}"),
    ("TERRAFORM_TOKEN", "{a14}.atlasv1.{a67}"),
    ("PULUMI_TOKEN", "pul-{h40}"),
    ("DOPPLER_TOKEN", "dp.pt.{a43}"),
    ("ONEPASSWORD_TOKEN", "ops_eyJ{a250}"),
    ("TAILSCALE_KEY", "tskey-auth-{a17}-{a32}"),
    ("AGE_SECRET_KEY", "AGE-SECRET-KEY-1{u58}"),
    ("GRAFANA_TOKEN", "glsa_{a32}_{h8}"),
    ("SENTRY_TOKEN", "sntryu_{h64}"),
    ("NEW_RELIC_KEY", "NRAK-{u27}"),
    ("POSTMAN_API_KEY", "PMAK-{h24}-{h34}"),
    ("SLACK_TOKEN", "xoxb-{d12}-{d13}-{a24}"),
    ("SLACK_WEBHOOK", "hooks.slack.com/services/T{u8}/B{u10}/{a24}"),
    ("DISCORD_TOKEN", "M{a25}.{w6}.{w38}"),
    ("DISCORD_WEBHOOK", "discord.com/api/webhooks/{d19}/{w68}"),
    ("TELEGRAM_BOT_TOKEN", "{d10}:AA{w33}"),
    ("FACEBOOK_TOKEN", "EAAG{a150}"),
    ("STRIPE_KEY", "sk_live_{a24}"),
    ("STRIPE_KEY", "whsec_{a32}"),
    ("SQUARE_TOKEN", "sq0csp-{w43}"),
    ("SHOPIFY_TOKEN", "shpat_{h32}"),
    ("TWILIO_API_KEY", "SK{h32}"),
    ("SENDGRID_API_KEY", "SG.{w22}.{w43}"),
    ("MAILGUN_API_KEY", "key-{h32}"),
    ("MAILCHIMP_API_KEY", "{h32}-us14"),
    ("BREVO_API_KEY", "xkeysib-{h64}-{a16}"),
    ("NOTION_TOKEN", "ntn_{d11}{a35}"),
    ("LINEAR_API_KEY", "lin_api_{a40}"),
    ("AIRTABLE_TOKEN", "pat{a14}.{h64}"),
    ("FIGMA_TOKEN", "figd_{w40}"),
]


def fill(shape, seed=0):
    rng = random.Random(f"{shape}{seed}")
    return re.sub(
        r"\{([a-z])(\d+)\}", lambda m: "".join(rng.choices(_ALPHABETS[m[1]], k=int(m[2]))), shape
    )


def jwt(seed=0):
    parts = [json.dumps(part).encode() for part in ({"alg": "HS256"}, {"sub": seed})]
    signed = [base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts]
    return ".".join([*signed, fill("{w43}", seed)])


def private_key(label="RSA PRIVATE KEY", size=300):
    lines = textwrap.wrap(fill(f"MII{{b{size}}}=="), 64)
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"])
