"""Puts an LVQ head on a pretrained ResNet-18, and trains it together with the network's last block.

It needs `pip install timm`, which fetches the weights (47 MB) on the first run. The images are scikit-learn's digits.
"""

import timm
import torch
from sklearn.datasets import load_digits

import lvqkit
from lvqkit.torch import Head

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
digits = load_digits()
images = torch.tensor(digits.images / 8 - 1, dtype=torch.float32, device=device)[:, None]
images = torch.nn.functional.interpolate(images, size=64, mode="bilinear").expand(-1, 3, -1, -1)
y = torch.tensor(digits.target, device=device)
train, check, test = torch.randperm(len(y)).split([1000, 300, 497])

# The batch norms keep their pretrained statistics, since a thousand images are too few for new ones.
backbone = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0).to(device).eval()
backbone.requires_grad_(False)
last_block = backbone.get_submodule("layer4.1").requires_grad_(True)


def features(rows: torch.Tensor) -> torch.Tensor:
    with torch.no_grad():
        return torch.cat([backbone(images[part]) for part in rows.split(200)]).cpu()


# A few epochs on the frozen features place the prototypes. The features share one unit, and so need no scaling.
start = lvqkit.GMLVQ(rank=16, scale="none", max_iter=10).fit(features(train).numpy(), y[train].cpu().numpy())
print("frozen features:", start.score(features(test).numpy(), y[test].cpu().numpy()))

head = Head.from_estimator(start).float().to(device)
optimizer = torch.optim.Adam([*last_block.parameters(), *head.parameters()], lr=3e-4)
for _ in range(3):
    for batch in train[torch.randperm(len(train))].split(50):
        optimizer.zero_grad()
        head.loss(backbone(images[batch]), y[batch]).backward()
        optimizer.step()

# Images that training has not seen set the temperature of the probabilities.
model = head.to_estimator(features(check), y[check])
x, labels = features(test).numpy(), y[test].cpu().numpy()
is_right, is_stable = model.predict(x) == labels, model.stability(x, p=0.3)["agreement"] > 0.9
print("trained together:", is_right.mean())
print(f"on the {is_stable.mean():.0%} that DropConnect finds stable:", is_right[is_stable].mean())
